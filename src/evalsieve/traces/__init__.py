"""Turns production traces into cases. `importer.py` has the steps."""
