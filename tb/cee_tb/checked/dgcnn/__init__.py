"""What is particular to a checked run of the DGCNN pipeline or accelerator."""
