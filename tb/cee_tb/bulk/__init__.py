"""Long runs: stimulus and capture in HDL, checked against the golden model a chunk at a time."""
