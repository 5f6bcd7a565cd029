"""Loads a project's config, cases and prompts, from the working tree or from a git commit.

Start at `project.py`. `config.py` is the schema of what users write, and `revision.py` reads the files.
"""
