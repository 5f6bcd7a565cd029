"""The result file: the one input of every renderer and of `publish`."""
