"""One module for each command. Its `run` returns whether every check passed."""
