"""The CNN engine from the host's side: compiler, cycle model and checked simulation."""
