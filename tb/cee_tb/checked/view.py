"""The part of the waves that shows a cause, and the GTKWave file that opens there."""

from pathlib import Path

from vcd.gtkw import GTKWColor, GTKWSave

from cee_tb.checked.taps import Finding
from cee_tb.kit.clocking import PERIOD_NS

BEFORE_NS, _AFTER_NS = 100 * PERIOD_NS, 20 * PERIOD_NS
_ZOOM = -5.5  # about 45 pixels a cycle, which fits a value


def window(finding: Finding) -> tuple[int, int]:
    time = finding.cause.time_ns
    return max(time - BEFORE_NS - finding.watch.lead * PERIOD_NS, 0), time + _AFTER_NS


def write(finding: Finding, waves: Path) -> Path:
    """Lists the stages in order, each with its valid signals and one lane, and marks the moment."""
    cause, taps, path = finding.cause, finding.watch.taps, waves.with_suffix(".gtkw")
    with path.open("w") as file:
        save, heading = GTKWSave(file), None
        save.dumpfile(str(waves))
        save.savefile()  # with this, GTKWave finds the waves after both files have moved
        save.size(1400, 900)
        save.sst_expanded(False)
        save.timestart(max(cause.time_ns - 5 * PERIOD_NS, 0))
        save.zoom_markers(_ZOOM, cause.time_ns)
        save.trace(f"{finding.harness}.{taps[0].scope}.clk")
        for number, size in sorted(finding.sizes.items()):
            tap, wrong = taps[number], number == finding.tap
            if heading != (heading := (tap.stage, tap.valids)):
                save.blank(tap.stage)
                for valid in tap.valids:
                    save.trace(f"{finding.harness}.{valid}")
            high, low = cause.bits if wrong else tap.bits(finding.watch.lane, size)
            vector = f"{finding.harness}.{tap.signal}[{size - 1}:0]"
            bits = [(size - 1 - bit, vector) for bit in range(high, low - 1, -1)]  # GTKWave counts from the top
            name = f"{'WRONG ' if wrong else ''}{tap.signal.rpartition('.')[2]}[{high}:{low}]"
            save.trace_combined(name, bits, color=GTKWColor.red if wrong else None, datafmt=tap.radix)
    return path
