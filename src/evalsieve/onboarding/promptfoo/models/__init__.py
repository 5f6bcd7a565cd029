"""Converts promptfoo's providers to models."""
