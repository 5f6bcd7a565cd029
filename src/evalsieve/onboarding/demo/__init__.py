"""`evalsieve demo`: gates two changes to the support-bot example, in a temporary repository."""
