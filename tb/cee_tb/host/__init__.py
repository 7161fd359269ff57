"""The host driver. Nothing here knows of cocotb: a board needs only its own `Transport`."""
