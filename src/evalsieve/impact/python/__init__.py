"""What Python source imports and reads, found without running it."""
