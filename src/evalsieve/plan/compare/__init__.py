"""What `compare` runs: the candidates, the cases and the rules. It makes no model call."""
