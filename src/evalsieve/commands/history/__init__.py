"""Recorded runs: keeping them on a git branch, and reading trends from them."""
