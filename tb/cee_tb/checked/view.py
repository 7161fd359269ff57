"""The part of the waves that shows a cause, and the GTKWave file that opens there."""

from pathlib import Path

import numpy as np
from vcd.gtkw import GTKWColor, GTKWSave

from cee_tb.checked.taps import Finding
from cee_tb.clocking import PERIOD_NS

BEFORE_NS, _AFTER_NS = 100 * PERIOD_NS, 20 * PERIOD_NS
_ZOOM = -4.5  # about twenty cycles across a laptop's window


def window(finding: Finding) -> tuple[int, int]:
    time = finding.cause.time_ns
    return max(time - BEFORE_NS - finding.watch.lead * PERIOD_NS, 0), time + _AFTER_NS


def write(finding: Finding, waves: Path) -> Path:
    """Lists the stages in order, each with its valid signals and the wrong lane, and marks the moment."""
    cause, taps, path = finding.cause, finding.watch.taps, waves.with_suffix(".gtkw")
    wrong_lane = cause.bits[1] // (cause.bits[0] - cause.bits[1] + 1)
    with path.open("w") as file:
        save = GTKWSave(file)
        save.dumpfile(str(waves))
        save.savefile()  # with this, GTKWave finds the waves after both files have moved
        save.timestart(max(cause.time_ns - 10 * PERIOD_NS, 0))
        save.zoom_markers(_ZOOM, cause.time_ns)
        save.trace(f"{finding.harness}.{taps[0].scope}.clk")
        for number, size in sorted(finding.sizes.items()):
            tap, wrong = taps[number], number == finding.tap
            lanes = np.size(tap.expected(tap.beats[0]))
            width, lane = tap.width or size // lanes, min(wrong_lane, lanes - 1)
            save.blank(f"{'WRONG: ' if wrong else ''}{tap.stage}")
            for valid in tap.valids:
                save.trace(f"{finding.harness}.{valid}")
            vector = f"{finding.harness}.{tap.signal}[{size - 1}:0]"
            bits = [(index, vector) for index in range(size - (lane + 1) * width, size - lane * width)]  # from the top
            name = f"{tap.signal.rpartition('.')[2]}[{(lane + 1) * width - 1}:{lane * width}]"
            save.trace_combined(name, bits, color=GTKWColor.red if wrong else None, datafmt=tap.radix)
    return path
