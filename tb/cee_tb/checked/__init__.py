"""Checked runs: a whole engine in simulation, with every layer held to the golden model."""
