"""`evalsieve doctor`: whether the gate can run, and whether a change can get around it."""
