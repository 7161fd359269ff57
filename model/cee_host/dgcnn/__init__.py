"""The DGCNN accelerator from the host's side: its driver and its cycle counts."""
