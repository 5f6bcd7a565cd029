"""What blame searches: the cases that broke, the parts of the diff, and the variants made from them."""
