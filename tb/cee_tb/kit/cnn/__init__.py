"""Stimulus for the CNN engine's benches."""
