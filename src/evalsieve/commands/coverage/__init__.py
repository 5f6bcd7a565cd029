"""`coverage` and `cases generate`."""
