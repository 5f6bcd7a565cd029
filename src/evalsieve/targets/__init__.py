"""Case to answer: a prompt, a Python function, a command or a service."""
