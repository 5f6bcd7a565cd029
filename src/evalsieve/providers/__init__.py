"""Calls to models: providers, wire formats, retries and prices."""
