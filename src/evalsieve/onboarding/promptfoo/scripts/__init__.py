"""Programs that run in the user's Python and Node: the adapters that an import copies, and what it runs itself."""
