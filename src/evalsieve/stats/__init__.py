"""Pure statistics: which samples to ask for next, and the verdict."""
