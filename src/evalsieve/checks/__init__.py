"""Answer to grade: the checks and the judge."""
