"""`evalsieve doctor`: checks that the gate can run, and that a pull request cannot bypass it."""
