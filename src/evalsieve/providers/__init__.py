"""Model wire formats, retries, usage and prices."""
