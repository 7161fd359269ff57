"""From a labelled corpus to a quantized model, and its scores."""
