"""The bench kit's AXI side: a memory, the driver's transports, and scenarios for the DMA blocks."""
