"""Predicts a program's cycles by playing its two queues against each other, a command at a time."""

import math

from cee_host.cnn.commands import Load, Pass
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine, constant
from cee_host.layout import MEMORY_LATENCY

_RANGE_CYCLES = 3  # a range walker's pace
_BURST = 16
# Cycles through the control logic and the bus's registers, beside the memory's own latency.
_LAUNCH, _LOAD_TURN, _LOAD_PATH, _PASS_TURN, _WRITE_PATH = 20, 5, 14, 6, 5


def predict(program: Program, latency: int = MEMORY_LATENCY) -> list[int]:
    """For each layer, from the end of the one before. The memory takes a word each cycle each way."""
    layers, engine = [0] * len(program.network.layers), program.engine
    asked = read = done = latency + _LAUNCH  # when the loader, the bus and the datapath are free
    passes_done, loads_done = [0], [0]
    for each in program.commands:
        if isinstance(each, Load):
            start, words = max(asked, passes_done[each.after]) + _LOAD_TURN, each.words * each.ranges
            walk = _RANGE_CYCLES * (each.ranges - 1)
            read = max(read + 1 + words, start + latency + _LOAD_PATH + max(words, walk + each.words))
            ahead = min(constant("READ_DEPTH") + 3 * each.words, constant("TICKETS") * each.words + latency)
            asked = max(start + walk, read - ahead - _LOAD_PATH)
            loads_done.append(read)
        else:
            done = max(done + _PASS_TURN, loads_done[each.after] + 2) + _pass_cycles(each, engine, latency)
            layers[each.layer] += round((done - passes_done[-1]) * each.stands_for)
            passes_done.append(done)
    return layers


def _pass_cycles(each: Pass, engine: Engine, latency: int) -> int:
    windows, levels = math.prod(each.window_counts), engine.vec_size.bit_length() - 1
    scan = each.sweep.steps + (windows - 1) * max(each.sweep.steps, engine.parts)
    to_result = sum(map(constant, ("SCAN_STAGES", "INPUT_STAGES", "FINISH_STAGES"))) + 2 + levels + engine.parts
    drained = scan + to_result + levels + constant("DIVIDER_STAGES") + 2
    if each.reduction:
        return drained
    results, columns = math.prod(each.counts), each.counts[0] if each.contiguous else 1
    words = columns * engine.beat_words  # of a range
    writing = each.sweep.steps + results // columns * max(words, _RANGE_CYCLES)
    last_burst = min(words, _BURST) * 2 // 3
    return max(max(scan, writing) + to_result + last_burst + latency + _WRITE_PATH, drained)
