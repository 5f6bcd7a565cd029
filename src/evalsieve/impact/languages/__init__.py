"""The programming languages whose code the dependency graph follows.

To add one, write a package here that implements `protocol.Language`, and list it in `registry.LANGUAGES`.
"""
