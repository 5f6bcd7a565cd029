"""Pure statistics: which samples to draw next, and what they show. It imports nothing else of evalsieve."""
