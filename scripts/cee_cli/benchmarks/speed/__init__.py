"""How fast the RTL is checked, beside the ways that it might otherwise be."""
