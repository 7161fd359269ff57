"""Mutation testing: how many planted faults do the block benches find? docs/verify/mutation.md has the method."""
