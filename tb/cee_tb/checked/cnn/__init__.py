"""What is particular to a checked run of the CNN engine."""
