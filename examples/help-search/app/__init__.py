"""A help centre that answers from its articles."""
