"""The Verilog that a harness includes for a second run. It samples taps, or records waves between two times.

One build does both, so a replay compiles nothing that the search for the cause did not.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cee_tb.checked.taps import Sample, Tap, Watch
from cee_tb.kit.clocking import PERIOD_NS

WAVES, _SAMPLES = "waves.fst", "samples.txt"

_RECORDER = """\
int samples_file;
longint waves_from = -1, waves_to = -1;
logic recording = 0;
initial begin
  samples_file = $fopen("{samples}", "w");
  if ($value$plusargs("waves_from=%d", waves_from) && $value$plusargs("waves_to=%d", waves_to)) $dumpfile("{waves}");
end
{taps}
always @(negedge clk) begin
  if (waves_from >= 0 && $time >= waves_from && !recording) begin
    recording = 1;
    {dumps}
  end
  if (waves_from < 0 ? {sampled} : waves_to >= 0 && $time >= waves_to) $finish;
end
"""

_TAP = """\
localparam int DELAY_{n} = {tap.delay};
longint beat_{n} = 0;
logic [63:0] past_{n} = 0;
always @(posedge clk) begin
  past_{n} = {{past_{n}[62:0], $time > 64'd{since} && ({valid}) === 1'b1}};
  if (past_{n}[DELAY_{n}]) begin
    if (beat_{n} + {tap.step} > {tap.beats.start} && beat_{n} < {tap.beats.stop}) begin
      $fdisplay(samples_file, "{n} %0d %0d %b", beat_{n}, $time, {tap.signal});
      $fflush(samples_file);
    end
    beat_{n} = beat_{n} + {tap.step};
  end
end
"""


def verilog(watch: Watch | None, scopes: Sequence[str]) -> str:
    taps: Sequence[Tap] = watch.taps if watch else []
    since = watch and watch.since_ns
    valids = [" && ".join([tap.when, *tap.valids]) for tap in taps]
    return _RECORDER.format(
        samples=_SAMPLES,
        waves=WAVES,
        taps="".join(_TAP.format(n=n, tap=tap, valid=valids[n], since=since) for n, tap in enumerate(taps)),
        dumps=" ".join(f"$dumpvars(0, {scope});" for scope in scopes),
        sampled=" && ".join(f"beat_{n} >= {tap.beats.stop}" for n, tap in enumerate(taps)) or "0",
    )


def plus_args(start_ns: int, end_ns: int | None) -> list[str]:
    return [f"+waves_from={start_ns}", f"+waves_to={-1 if end_ns is None else end_ns}"]


def samples(folder: Path) -> Iterator[Sample]:
    """A value is sampled at the edge that ends its cycle, and dated to the cycle's middle."""
    with (folder / _SAMPLES).open() as file:
        for tap, beat, time, bits in map(str.split, file):
            yield Sample(int(tap), int(beat), int(time) - PERIOD_NS // 2, bits)
