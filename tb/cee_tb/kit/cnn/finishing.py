"""Plans a layer's loads and passes on the finisher's ports. Each pixel is an image of the golden model."""

import itertools
import random
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from cee_host.cnn import modes
from cee_host.cnn.descriptor import Fields, Layout
from cee_host.cnn.engine import Engine, constant
from cee_model.arithmetic import DATA_MAX, DATA_MIN
from cee_model.cnn import integer
from cee_model.cnn.network import SEGMENTS, Layer
from cee_tb.kit.cnn.operands import packed, reduction_cycles
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

_STROBES = ("put_operand", "put_channels", "put_table", "start", "s_valid")
_NOT_ITS_OWN = ("depthwise", "largest", "contiguous", "weight_", "channel_", "live_", "operand_", "output_")


class Finishing:
    def __init__(self, dut: Any) -> None:
        self.timetable, self._layout = Timetable(dut, _STROBES, flags=("m_valid", "saturation")), Layout.of()
        self.engine = Engine.sized(settings()["VEC_SIZE"], settings()["CU_NUM"])
        self._table_slot = self._first_slot = 0
        self._first_operand: int | None = None

    def load(self, layer: Layer, operand: Tensor | None = None) -> None:
        """Everything goes to a random place, from which it may wrap round its store."""
        timetable, engine, tiles = self.timetable, self.engine, self.engine.blocks(layer.shape[0])
        self._table_slot, self._first_slot = 1 - self._table_slot, random.randrange(constant("CHANNEL_SLOTS"))
        self._first_operand = None if operand is None else random.getrandbits(16)
        for segment, line in enumerate(packed(layer.table).tolist() if layer.table else []):
            timetable.drive(put_table=1, place=self._table_slot * SEGMENTS + segment, word=line)
            timetable.wait()

        given = modes.constants(layer, 0, slice(None))
        channels = [
            self._layout.pack("channel_t", {name: int(values[channel]) for name, values in given.items()})
            for channel in range(layer.shape[0])
        ]
        channels += random_words(128, tiles * engine.cu_num - len(channels))
        each = engine.cu_num // engine.slot_words
        for n in timetable.each(range(tiles * engine.slot_words)):
            word = channels[n * each :][:each] + random_words(128, 4 - each)
            timetable.drive(put_channels=1, place=self._first_slot * engine.slot_words + n, word=word)

        if operand is not None:
            for n, beat in timetable.each(
                enumerate(self._beats(operand).flatten(0, 1).tolist(), self._first_operand or 0)
            ):
                timetable.drive(put_operand=1, place=(n + 1) * engine.beat_words - 1, beat=beat)

    def run(
        self,
        fields: Fields,
        sums: Tensor,
        due: tuple[Layer, integer.LayerTrace] | None = None,
        lengths: Sequence[int] | None = None,
    ) -> None:
        """A pass over true `sums` of [pixels, channels]. Only a reduction has nothing `due`."""
        timetable, engine, (pixels, channels) = self.timetable, self.engine, sums.shape
        widths = self._layout.package.structs["setup_t"]
        noise = {name: random.getrandbits(bits) for name, bits in widths.items() if name.startswith(_NOT_ITS_OWN)}
        timetable.hold(setup=self._layout.pack("setup_t", {**fields, **noise, "table_slot": self._table_slot}))
        timetable.drive(start=1)
        timetable.wait()

        tiles, calibrated = engine.blocks(channels), fields.get("calibrated", 0)
        beats, zeros = self._beats(sums, 12345), torch.zeros(engine.cu_num, dtype=torch.long)
        results = [self._beats(values) for values in _results(*due)] if due else []
        for pixel, tile in timetable.each(itertools.product(range(pixels), range(tiles)), engine.parts):
            live = min(max((lengths[pixel] if lengths else channels) - tile * engine.cu_num, 0), engine.cu_num)
            operand = pixel if self._first_operand is None else self._first_operand + pixel * tiles + tile
            window = {"slot": self._first_slot + tile, "operand": operand, "live": live, "row_end": tile == tiles - 1}
            if calibrated and tile == 0 and pixel % 3 == 0:
                zeros = torch.tensor(random_words(constant("SUM"), engine.cu_num))
                self._give({**window, "calibration": 1}, zeros, 0)
                timetable.wait(engine.parts)
            self._give(window, beats[pixel, tile] + zeros, random.getrandbits(constant("SUM")))
            if results:
                self._expect(*(values[pixel, tile] * (torch.arange(engine.cu_num) < live) for values in results))
        timetable.wait(constant("FINISH_STAGES") + reduction_cycles(engine.vec_size))

    def _give(self, window: Fields, sums: Tensor, excess: int) -> None:
        packed_window = self._layout.pack("window_t", window)
        self.timetable.drive(s_valid=1, s_window=packed_window, s_sums=(sums + excess).tolist(), s_excess=excess)

    def _expect(self, *beats: Tensor) -> None:
        timetable, parts = self.timetable, self.engine.parts
        for part, (y, early, late) in enumerate(zip(*(beat.view(parts, -1).tolist() for beat in beats), strict=True)):
            due = constant("FINISH_STAGES") + part
            timetable.expect(due, m_valid=1, m_last=part == parts - 1, m_vector=y)
            if any(early):
                timetable.expect(due - constant("ACTIVATION_STAGES"), saturation=1)
            if any(late):
                timetable.expect(due, saturation=1)

    def _beats(self, values: Tensor, fill: int = 0) -> Tensor:
        """[pixels, tiles, lanes]"""
        values, lanes = values.flatten(1).long(), self.engine.cu_num
        return pad(values, (0, -values.shape[1] % lanes), value=fill).view(len(values), -1, lanes)


def _results(layer: Layer, trace: integer.LayerTrace) -> tuple[Tensor, Tensor, Tensor]:
    """The output, and where the rescaling and the activation saturate."""
    cut = (trace.z != trace.rescaled) & ((trace.z == DATA_MIN) | (trace.z == DATA_MAX))
    return trace.output, cut, integer.activate(layer, trace.z)[1].expand_as(cut)
