"""What the benches and checked runs are built from."""
