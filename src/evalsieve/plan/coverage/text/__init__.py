"""Finds the instructions in a file, and writes the file without some of them."""
