"""Targets that are the user's own code: a function, a command or a service."""
