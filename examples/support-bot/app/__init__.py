"""The camping shop's support tools."""
