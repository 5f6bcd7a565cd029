"""Step 2, sample: runs the plans and returns the evidence. Every model call is made, capped and stored here."""
