"""What repeated runs of an unchanged suite say about its noise."""
