"""`evalsieve init`: the files that a repository needs. It overwrites nothing."""
