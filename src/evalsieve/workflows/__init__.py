"""What each command does, from a loaded project to a result."""
