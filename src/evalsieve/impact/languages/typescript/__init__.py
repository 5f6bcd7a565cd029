"""Finds what JavaScript and TypeScript import and read, without running them.

`language` and `analyser` implement the protocol. `scan` says quickly which files are worth a `parse`, and
`syntax` steps through the tree.

- Imports: `imports` finds them, and `modules` maps them to files, with `tsconfig` and `workspaces`.
- Files that are read: `uses` finds the calls, `values` evaluates their arguments with the names of `scopes`,
  `resolver` adds what other modules give in `exports` and `calls`, and `runtime_edges` matches the files.
- `commands` finds the files behind a command line or a package's script.

`facts` caches all that depends on one file alone.
"""
