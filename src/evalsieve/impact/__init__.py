"""The dependency graph, and what a diff reaches."""
