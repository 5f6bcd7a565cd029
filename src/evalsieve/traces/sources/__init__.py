"""Reads each source's records as spans. `registry.py` tells the sources apart."""
