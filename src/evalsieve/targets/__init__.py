"""Targets, the systems under test: a prompt, a Python function, a command or an HTTP service."""
