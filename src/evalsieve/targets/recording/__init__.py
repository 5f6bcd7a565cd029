"""A loopback proxy that records the model calls of unmodified applications."""
