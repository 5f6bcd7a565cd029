"""Converts a promptfoo config into an evalsieve project. Nothing that it reads is ever run."""
