"""What a CI job needs in order to run a project's suites. `init` writes it, and `doctor` looks for it."""
