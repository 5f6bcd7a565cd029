"""Config, cases and prompts at a revision: the working tree or a git commit."""
