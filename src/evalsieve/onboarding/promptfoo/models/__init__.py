"""promptfoo's providers as models."""
