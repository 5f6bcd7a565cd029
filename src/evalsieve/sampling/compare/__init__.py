"""Draws what `compare` asks for, through the runner and the gate."""
