"""JavaScript and TypeScript for the dependency graph."""
