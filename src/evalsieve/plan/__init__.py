"""Step 1, plan: which cases to run on which variants, and under which rules. It makes no model call."""
