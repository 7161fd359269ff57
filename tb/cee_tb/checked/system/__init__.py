"""What is particular to a checked run of the encoder on the CNN engine, and of the accelerator on its tokens."""
