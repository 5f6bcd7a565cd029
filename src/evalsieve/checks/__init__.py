"""Checks score an answer.

`base.py` and `paid.py` define what a check is, `kinds/` has one class for each kind, `registry.py` lists those
classes, and `grader.py` applies a case's checks to an answer. To add a kind, see `registry.py`.
"""
