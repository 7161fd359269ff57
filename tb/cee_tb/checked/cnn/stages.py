"""The stages that a value of the CNN engine passes through, and what the golden model expects of each."""

from collections.abc import Sequence

from torch import Tensor

from cee_host.cnn.compiler import Program
from cee_tb.checked.cnn.report import PixelMismatch
from cee_tb.checked.taps import Watch


def watch(program: Program, inputs: Sequence[Tensor], wrong: PixelMismatch) -> Watch:
    return Watch([], wrong.launch.time_ns, wrong.channel % program.engine.vec_size)
