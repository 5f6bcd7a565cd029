"""Finds what Python source imports and reads, without running it.

`language` and `analyser` implement the protocol. Imports are found by `scan`, and `modules` maps them to
files. Files that are read at run time take four steps:

1. `scopes` parses a module, and records what is assigned to each name.
2. `uses` finds the calls that touch files, and `values` turns their arguments into path patterns.
3. `resolver` fills in the placeholders of a pattern, such as a parameter, from other modules.
4. `runtime_edges` matches the patterns against the repository's files.

`facts` caches the results of the scan and of the first two steps, which depend on one file alone.
"""
