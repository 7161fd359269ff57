"""Finds the EDA tools, builds simulations with them, runs them and caches their results."""
