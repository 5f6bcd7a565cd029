"""Reads datasets that were not written for evalsieve, and so have their own columns.

`layout` decides once for a file which column holds what, and `rows` then makes a case of each row.
"""
