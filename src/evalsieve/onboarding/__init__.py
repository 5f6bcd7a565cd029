"""The commands for getting started: `init`, `doctor`, `demo` and `import promptfoo`."""
