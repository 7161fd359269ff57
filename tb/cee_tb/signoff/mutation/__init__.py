"""Mutation testing: how many planted faults do the block benches find? docs/mutation.md has the method."""
