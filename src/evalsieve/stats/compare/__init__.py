"""The pure part of `compare`: which candidates to sample next, which to put through the gate, and which to name."""
