"""Targets, the systems under test: a prompt, a function, a command or an HTTP service."""
