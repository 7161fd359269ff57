"""The CNN engine from the host's side: its compiler and its cycle model."""
