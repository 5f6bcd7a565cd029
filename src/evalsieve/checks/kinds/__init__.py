"""One class for each kind of check. `evalsieve.checks.registry` lists them."""
