"""A release's baseline: saving it, and checking against it."""
