"""The blast radius: which files each suite depends on, and which suites and files a change affects.

It reads the user's code and never runs it. Where to start:

- `analysis`: the dependencies of each suite at one revision.
- `reach`: the suites that a change affects. It errs towards running a suite.
- `packages`: the installed packages that a change to manifests can affect.
- `consumers`: the files that use a changed file. People read this list, so it keeps to likely uses.
- `ci_variables` and `ci`: the variables to which a change of the CI files gives another value.
- `graph` and `reverse_graph`: what a file uses, and what uses it.
- `languages`: everything that is specific to one programming language. `paths` is what they share.
"""
