"""What `cases generate` asks of the drafting model, and the cases made of its replies. It makes no model call."""
