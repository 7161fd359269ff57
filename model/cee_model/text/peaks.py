"""How large the encoder's tensors get on some text. A model stores these peaks, and its formats follow from them."""

import random
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from cee_model.calibration import CALIBRATION_TOKENS
from cee_model.cnn.floating import FloatNetwork
from cee_model.cnn.quantize import measure_peaks
from cee_model.errors import InputError
from cee_model.support.progress import progress
from cee_model.text.encoder import Encoder, in_batches
from cee_model.text.encoder_layers import PLACED, POSITIONS, TOKENS, WORDS, resized
from cee_model.text.windows import pieces

TOLERANCE = 1e-3  # of the float layers against the encoder's own code, as a share of the result's size


def measure(encoder: Encoder, network: FloatNetwork, texts: Sequence[str]) -> dict[str, Tensor]:
    """On a sample of the sentences, and on one that fills the window, so that every position is seen."""
    size = encoder.window_size
    sentences = sorted({piece.text for piece in pieces(texts, size)})
    if not sentences:
        raise InputError("there is no sentence to calibrate the encoder on")
    random.Random(0).shuffle(sentences)
    sample = in_batches(sentences, len, CALIBRATION_TOKENS)[0]
    _check_layers(encoder, network, sample[0])
    peaks: dict[str, Tensor] = {}
    for sentence in progress([*sample, ("".join(sample) * size)[:size]], "calibrating the encoder"):
        found = measure_peaks(*_given(encoder, network, sentence))
        peaks = {name: peak.maximum(peaks.get(name, peak)) for name, peak in found.items()}
    # These two have a bound, which holds for the rarest character too.
    words = encoder.network.get_input_embeddings().weight.abs().amax(0)[:, None]
    return peaks | {WORDS: words, PLACED: words + network.constants[POSITIONS][0].abs().amax(2)}


def fit(encoder: Encoder, network: FloatNetwork, peaks: Mapping[str, Tensor]) -> bool:
    """Whether stored peaks are those of this network."""
    like = measure_peaks(*_given(encoder, network, ""))
    return all(name in peaks and peaks[name].shape == x.shape and peaks[name].min() >= 0 for name, x in like.items())


def _given(encoder: Encoder, network: FloatNetwork, sentence: str) -> tuple[FloatNetwork, list[Tensor]]:
    words = encoder.words(sentence)
    network = resized(network, [len(words)])
    return network, [network.inputs[0].to_engine(words[None])]


def _check_layers(encoder: Encoder, network: FloatNetwork, sentence: str) -> None:
    """An encoder may have a setting that the engine's layers know nothing of."""
    sized, words = _given(encoder, network, sentence)
    [vectors] = next(layer.sources for layer in network.layers if layer.name == TOKENS)
    with torch.no_grad():
        ours, [theirs] = sized.run(words)[vectors][0, :, 0, 1:-1].T, encoder.run([sentence])
    if not (ours - theirs).norm() <= TOLERANCE * theirs.norm():
        raise InputError(f"the engine cannot run {encoder.name}: it computes something other than BERT's layers")
