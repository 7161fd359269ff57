"""Functional coverage: passive monitors on a block's ports, and the points that they sample."""

from cee_tb.kit.cover import arithmetic, cnn, cnn_control, control, streams
from cee_tb.kit.cover.monitor import watch
from cee_tb.kit.cover.points import hits

__all__ = ["arithmetic", "cnn", "cnn_control", "control", "hits", "streams", "watch"]
