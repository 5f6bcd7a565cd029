"""Finds prompts and entry points in Python and JavaScript by reading it. `init` never runs a repository's code."""
