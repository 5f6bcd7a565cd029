"""Getting started: init, doctor, the demo and importing from promptfoo."""
