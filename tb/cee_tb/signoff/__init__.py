"""The evidence beyond the benches: proofs, mutation, gate-level simulation and the report."""
