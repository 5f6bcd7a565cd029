"""The search for the cases that notice when a prompt's line is removed. It asks for samples, and makes no call."""
