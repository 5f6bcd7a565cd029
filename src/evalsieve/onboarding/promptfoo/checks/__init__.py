"""promptfoo's assertions as checks."""
