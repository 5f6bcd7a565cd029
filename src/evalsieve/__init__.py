"""Blocks pull requests that make an LLM feature worse."""

__version__ = "0.1.0"
