"""PyTorch models of CEE-DGCNN: float, bit-exact, and the text front end."""
