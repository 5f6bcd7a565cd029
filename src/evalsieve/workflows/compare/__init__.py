"""`check`: base against head, from what changed to the verdict."""
