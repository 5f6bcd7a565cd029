"""Concurrency, budgets and the sample store."""
