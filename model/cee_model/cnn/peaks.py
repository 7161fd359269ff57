"""How large a float network's tensors get on calibration data, and which inputs lie far beyond the rest."""

import torch
from torch import Tensor

from cee_model.cnn.floating import FloatNetwork
from cee_model.cnn.inputs import Inputs, chunks
from cee_model.errors import InputError

OUTLIER_RATIO = 32  # over the largest of the ordinary inputs
OUTLIER_SHARE = 0.1  # of the inputs, at most


def measure_peaks(
    network: FloatNetwork, data: Inputs | Tensor, left_out: Tensor | None = None
) -> tuple[list[Tensor], Tensor]:
    """The largest magnitudes of each tensor's channels, and of each input's tensors as `[inputs, tensors]`.

    They are taken before pooling, where the engine saturates. `left_out` marks inputs that the first leaves out.
    """
    if not len(data):
        raise InputError("calibration needs at least one input")
    by_channel = [torch.zeros(shape[0], dtype=torch.float64) for shape in network.shapes]
    by_input = torch.zeros(len(data), len(by_channel))
    for place, images in chunks(data, network.shapes):
        for tensor, peaks in enumerate(_peaks(network, images)):
            by_input[place, tensor] = peaks.amax(1)
            counted = peaks if left_out is None else peaks.masked_fill(left_out[place, None], 0)
            by_channel[tensor].clamp_(min=counted.amax(0))
    return by_channel, by_input


def _peaks(network: FloatNetwork, images: Tensor) -> list[Tensor]:
    """`[images, channels]` for each tensor."""
    if not images.isfinite().all():
        raise InputError("calibration needs finite values")
    tensors, peaks = [images], [images.abs().amax((2, 3))]
    for layer in network.layers:
        y = layer.before_pooling(tensors)
        peaks.append(y.abs().amax((2, 3)))
        if not peaks[-1].isfinite().all():
            raise InputError(f"layer {layer.name}: its output overflows float32 on the calibration data")
        tensors.append(layer.pooled(y))
    return peaks


def find_outliers(by_input: Tensor) -> Tensor:
    """Marks the few inputs that make some tensor far larger than all the other inputs do."""
    outliers = torch.zeros(len(by_input), dtype=torch.bool)
    for peaks in by_input.T:
        live = peaks[peaks > 0]  # a blank input says nothing of what is ordinary
        if len(live) >= 3:
            ordinary = live.kthvalue(len(live) - max(1, int(OUTLIER_SHARE * len(live)))).values
            outliers |= peaks > OUTLIER_RATIO * ordinary
    return outliers & ~outliers.all()
