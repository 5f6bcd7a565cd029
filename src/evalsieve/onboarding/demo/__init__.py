"""`evalsieve demo`: the support-bot example in a throwaway repository."""
