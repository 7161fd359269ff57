"""A whole text model in ONNX Runtime, from a sentence's ids to its logits, as a user would deploy it on a processor."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from cee_model.text import TextModel
from cee_model.text.encoder import Encoder
from cee_model.text.model import Backend
from cee_model.text.windows import pieces


class _Whole(nn.Module):
    def __init__(self, model: TextModel, encoder: Encoder) -> None:
        super().__init__()
        assert model.float_network
        self.bert, self.network = encoder.network, model.float_network
        self.bert.set_attn_implementation("eager")
        self.weight, self.bias = model.projection_weight.float().T.contiguous(), model.projection_bias.float()

    def forward(self, ids: Tensor) -> Tensor:
        logits: Tensor = self.network(self.bert(ids).last_hidden_state[0, 1:-1] @ self.weight + self.bias)
        return logits


def backends(model: TextModel, folder: Path) -> dict[str, Backend]:
    """In floats, and with ONNX Runtime's dynamic quantization of the matrix products. The files go into `folder`."""
    encoder, files = model.load_encoder(), {name: folder / f"{name}.onnx" for name in ("float32", "int8")}
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is old, and many times quicker
        torch.onnx.export(
            _Whole(model, encoder).eval(),
            (torch.tensor([encoder.ids("一二三")]),),
            files["float32"],
            input_names=["ids"],
            dynamic_axes={"ids": {1: "tokens"}},
            dynamo=False,
        )
    logging.getLogger().addFilter(lambda record: "pre-processing" not in record.getMessage())  # it always advises that
    # Without `reduce_range`, its sums saturate on a processor that lacks VNNI.
    quantize_dynamic(files["float32"], files["int8"], ["MatMul"], per_channel=True, reduce_range=True)
    return {name: _backend(file, encoder, model.labels.classes) for name, file in files.items()}


def _backend(file: Path, encoder: Encoder, classes: int) -> Backend:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])

    def logits(texts: Sequence[str]) -> Tensor:
        """A sentence at a time, so that none is padded."""
        found = torch.zeros(sum(map(len, texts)), classes)
        for piece in pieces(texts, encoder.window_size):
            [rows] = session.run(None, {"ids": [encoder.ids(piece.text)]})
            found[piece.characters] = torch.from_numpy(rows[piece.kept])
        return found

    return logits
