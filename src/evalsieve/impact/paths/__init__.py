"""What the analysis of every language shares: from a path, as code builds it, to the files that it can mean.

A language finds a file's `uses`, whose patterns have `placeholders` for what other files decide. Its subclass
of `resolver` fills those in, and `edges` matches the results against the repository's files.
"""
