"""`compare`: races models, prompts or settings on one suite."""
