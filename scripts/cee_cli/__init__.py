"""The `cee` command."""
