"""The Python worker. It runs on the project's own interpreter, so it imports nothing of evalsieve."""
