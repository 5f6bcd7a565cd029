"""`judge label` and `judge calibrate`."""
