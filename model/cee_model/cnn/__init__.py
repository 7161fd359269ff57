"""Convolutional networks for the CNN engine: import, quantization and the bit-exact model."""
