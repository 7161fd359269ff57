"""The CNN engine's window shapes, table segments, modes and faults."""

from typing import Any

from cee_host import registers
from cee_host.cnn import descriptor
from cee_tb.kit.cover.arithmetic import RAILS, SIGNS, rail, rounding
from cee_tb.kit.cover.monitor import Ports, Sampler, samples
from cee_tb.kit.cover.points import point

_LAYOUT = descriptor.Layout.of()
_STATUS = registers.registers(registers.CNN)["status"]
_ERRORS = registers.names(_STATUS)
_SHAPES = ("one tap", "dilated", "stride past the kernel", "padded before", "padded after", "leaves input unread")
_MODES = ("lrn", "add", "gate", "relu", "average")

shapes = point("cnn.windows", axis=("rows", "columns"), shape=_SHAPES)
waits = point("cnn.line_buffer", waits_for=("room", "permission", "a row in mid-window"))
octaves = point("cnn.lrn_octaves", octave=range(34))
neighbours = point("cnn.lrn_blocks", reach=range(3), below=(False, True), above=(False, True))
rescale_rails = point("cnn.rescale_rails", rail=(RAILS[0], RAILS[2], RAILS[4]))
rescale_ties = point("cnn.rescale_ties", sign=SIGNS, fraction=("just below a tie", "tie"))
modes = point("cnn.modes", mode=_MODES, on=(0, 1))
outcomes = point("cnn.outcomes", error=[name for name in _ERRORS.values() if name not in ("NO_WEIGHTS", "OVERLAP")])


@samples("window_buffer")
def _window_buffer(ports: Ports, given: dict[str, Any]) -> Sampler:
    in_window = False
    while True:
        yield
        if ports.rst:
            in_window = False
            continue
        if ports.m_valid and ports.m_first:
            numbers = ports.lanes("window", given["BITS"] // 2, signed=False)
            axes = {
                "columns": (numbers[:4], ports.width, ports.out_width),
                "rows": (numbers[4:], ports.height, ports.out_height),
            }
            for axis, ((padding, dilation, stride, kernel), size, outputs) in axes.items():
                end = (outputs - 1) * stride + (kernel - 1) * dilation + 1 - padding
                facts = (kernel == 1, min(kernel, dilation) > 1, stride > kernel, padding > 0, end > size, end < size)
                for shape, holds in zip(_SHAPES, facts, strict=True):
                    shapes(axis, shape if holds else None)
        waits("room" if ports.s_valid and not ports.s_ready else None)
        waits(None if ports.may_start or in_window else "permission")
        waits("a row in mid-window" if in_window and not ports.m_valid else None)
        in_window = not ports.m_last if ports.m_valid else in_window


@samples("lrn")
def _lrn(ports: Ports, given: dict[str, Any]) -> Sampler:
    blocks: dict[int, list[int]] = {}
    while True:
        yield
        if ports.s_valid and not ports.rst:
            blocks = ({} if ports.s_first else blocks) | {ports.s_block: ports.lanes("s_data")}
            if ports.s_last and 1 in blocks:
                neighbours(ports.reach, 0 in blocks, 2 in blocks)
                channels = [value for block in range(3) for value in blocks.get(block, [0] * given["LANES"])]
                for centre in range(given["LANES"], 2 * given["LANES"]):
                    near = channels[centre - ports.reach : centre + ports.reach + 1]
                    octaves(sum(value**2 for value in near).bit_length())


@samples("rescale")
def _rescale(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.s_valid:
            sums, scales = ports.lanes("s_sums", given["SUM"]), ports.lanes("s_scales", given["SCALE"], signed=False)
            total = sums[0] * scales[0] + (ports.lanes("s_addends")[0] << ports.shift)
            rescale_ties(*rounding(total, 24))
            rescale_rails(rail(total + 2**23 >> 24))


@samples("cnn_datapath")
def _cnn_datapath(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if not ports.rst and ports.taken("write_"):
            fields = _LAYOUT.unpack(ports.descriptor)
            for mode in _MODES:
                modes(mode, fields[mode])


@samples("cnn_engine")
def _cnn_engine(ports: Ports, given: dict[str, Any]) -> Sampler:
    read = None
    while True:
        yield
        if ports.taken("s_axil_r") and read == _STATUS.absolute_address:
            status = registers.fields(_STATUS, ports.s_axil_rdata)
            outcomes(None if status["busy"] else _ERRORS[status["error"]])
        read = ports.s_axil_araddr if ports.taken("s_axil_ar") else read
