"""ONNX to a float network. Each operator becomes a view or a few small layers, and `fuse` merges those."""

from cee_model.cnn.importer.loading import load_onnx

__all__ = ["load_onnx"]
