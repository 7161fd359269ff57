"""Rails, ties and sigmoid regions."""

from collections import deque
from typing import Any

from cee_host import design
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_tb.kit.cover.monitor import Ports, Sampler, samples
from cee_tb.kit.cover.points import point

SIGNS = ("negative", "positive")
FRACTIONS = ("exact", "just below a tie", "tie", "just above a tie")
RAILS = ("past the low rail", "on the low rail", "inside", "on the high rail", "past the high rail")
REGIONS = ("below -4", "-4", "negative", "just below 0", "0", "positive", "just below 4", "4", "above 4")

mac_rounding = point("mac.rounding", sign=SIGNS, fraction=FRACTIONS)
mac_rails = point("mac.rails", rail=RAILS)
mac_taps = point("mac.taps", tap=range(3), value=(-128, 0, 127))
sigmoid_regions = point("sigmoid.regions", data_frac=(6, 8, 12), region=REGIONS)
sigmoid_entries = point("sigmoid.entries", entry=range(-256, 256))
gate_rounding = point("gate.rounding", gate=design.GATES, sign=SIGNS, fraction=FRACTIONS)
gate_opening = point("gate.opening", gate=design.GATES, opening=("shut", "between", "open"))
# The other two gates give a value between x and c.
gate_rails = point(
    "gate.rails",
    [(gate, RAILS[end]) for gate in ("highway", "input") for end in (0, -1)],
    gate=design.GATES,
    rail=RAILS,
)
logit_rails = point("classifier.rails", rail=RAILS[1:-1])
winners = point("argmax.winners", [("last", True)], place=("first", "middle", "last"), tied=(False, True))


def rail(value: int) -> str:
    return RAILS[(value >= DATA_MIN) + (value > DATA_MIN) + (value >= DATA_MAX) + (value > DATA_MAX)]


def rounding(total: int, bits: int) -> tuple[str, str | None]:
    half = 1 << bits >> 1
    names = dict(zip((0, half - 1, half, half + 1), FRACTIONS, strict=True)) if bits > 1 else {}
    return SIGNS[total >= 0], names.get(total % (1 << bits))


@samples("mac_array")
def _mac_array(ports: Ports, given: dict[str, Any]) -> Sampler:
    frac = given["WEIGHT_FRAC"]
    while True:
        yield
        if ports.s_valid:
            taps, (bias,) = ports.lanes("taps", 8), ports.lanes("bias")
            for index, tap in enumerate(taps):
                mac_taps(index, tap)
            for window in zip(*(ports.lanes(f"s_{tap}")[:2] for tap in ("left", "centre", "right")), strict=True):
                total = sum(tap * value for tap, value in zip(taps, window, strict=True))
                mac_rounding(*rounding(total, frac))
                mac_rails(rail((total + (1 << frac >> 1) >> frac) + bias))


@samples("sigmoid_lut")
def _sigmoid_lut(ports: Ports, given: dict[str, Any]) -> Sampler:
    frac = given["DATA_FRAC"]
    four = 4 << frac
    starts, seen = (-four, 1 - four, -1, 0, 1, four - 1, four, four + 1), set[int]()
    while True:
        yield
        for value in {*ports.lanes("values")} - seen:
            seen.add(value)
            sigmoid_regions(frac, REGIONS[sum(value >= start for start in starts)])
            if frac == 8 and -four <= value < four:
                sigmoid_entries(value >> frac - 6)


@samples("gate")
def _gate(ports: Ports, given: dict[str, Any]) -> Sampler:
    kind, waiting = design.GATES[given["GATE"]], deque[list[tuple[int, int]]]([[]] * given["OPENING_DELAY"])
    while True:
        yield
        waiting.append(list(zip(ports.lanes("s_x"), ports.lanes("s_conv"), strict=True))[:4] if ports.s_valid else [])
        for (x, conv), opening in zip(waiting.popleft(), ports.lanes("s_opening", 9, signed=False), strict=False):
            base, step = {"highway": (x, conv - x), "input": (conv, x - conv), "glu": (x, conv)}[kind]
            gate_opening(kind, {0: "shut", 256: "open"}.get(opening, "between"))
            gate_rounding(kind, *rounding(opening * step, 8))
            gate_rails(kind, rail(base + (opening * step + 128 >> 8)))


@samples("classifier")
def _classifier(ports: Ports, given: dict[str, Any]) -> Sampler:
    while True:
        yield
        if ports.m_valid and given["CLASSES"] > 2:
            logits = ports.lanes("m_logits")
            for logit in logits:
                logit_rails(rail(logit))
            winners({0: "first", len(logits) - 1: "last"}.get(ports.m_argmax, "middle"), logits.count(max(logits)) > 1)
