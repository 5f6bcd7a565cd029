"""Draws the samples that the coverage search asks for, and stores what it finds."""
