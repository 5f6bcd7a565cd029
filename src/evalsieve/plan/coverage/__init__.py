"""What coverage removes from a prompt, and the variants that result. It makes no model call."""
