"""The CNN engine from the host's side: its compiler, its driver and its cycle model."""
