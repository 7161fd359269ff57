"""Holds what each layer of one launch wrote to the golden model."""

from collections.abc import Callable, Iterable, Sequence

from torch import Tensor
from torch.nn.functional import pad

from cee_host.cnn.compiler import Program
from cee_model.cnn import integer
from cee_tb.checked.cnn.explain import explain
from cee_tb.checked.cnn.probe import Written
from cee_tb.checked.cnn.report import CnnReport, PixelMismatch


def compare(
    report: CnnReport,
    program: Program,
    inputs: Sequence[Tensor],
    layers: Iterable[Written],
    keep: Callable[[int, Tensor], None],
) -> None:
    """`report.launch` numbers the images. `keep` gets each layer's number and its output from the RTL."""
    tensors = program.network.given(program.laid_out(inputs))
    for index, (layer, written) in enumerate(zip(program.network.layers, layers, strict=True)):
        actual, row = written.values, report.layers[index]
        keep(index, actual[:, : layer.shape[0]])
        tensors[layer.name] = integer.trace_layer(layer, tensors).output
        expected = pad(tensors[layer.name], (0, 0, 0, 0, 0, actual.shape[1] - layer.shape[0]))
        wrong = (expected != actual).nonzero()
        row.cycles += written.cycles
        row.read_bytes += written.read_bytes
        row.written_bytes += written.written_bytes
        row.mismatches += len(wrong)
        report.mismatches += len(wrong)
        if len(wrong) and (report.first_mismatch is None or index < report.first_mismatch.layer):
            slot, channel, y, x = at = tuple(wrong[0].tolist())
            first = PixelMismatch(
                layer=index,
                name=layer.name,
                image=report.launch.items[slot],
                slot=slot,
                channel=channel,
                row=y,
                column=x,
                expected=int(expected[at]),
                actual=int(actual[at]),
                inputs=explain(layer, tensors, (slot, channel, y, x)),
            )
            report.note(first)
