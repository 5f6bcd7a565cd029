"""Targets that are the user's own code: a Python function, a command or a service."""
