"""Has a model draft cases, and tries each with its line and without it."""
