"""Draws the samples with which blame finds the lines behind a block."""
