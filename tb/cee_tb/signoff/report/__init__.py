"""The verification report: results, the test plan, and code, functional and mutation coverage."""
