"""The parts of `cee bench`. Each measures, and describes what it found."""
