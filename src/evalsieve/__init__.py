"""Blocks pull requests that make an LLM feature worse."""

__version__ = "0.2.0.dev0"
