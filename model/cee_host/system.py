"""The driver of both devices together. The engine encodes sentences, and the accelerator reads its tokens in place."""

from pathlib import Path
from typing import NamedTuple

from cee_host import design
from cee_host.cnn.compiler import Program
from cee_host.cnn.driver import CnnEngine
from cee_host.cnn.engine import Engine
from cee_host.device import Outcome, Transport
from cee_host.dgcnn.driver import Accelerator, Results
from cee_host.layout import WORD
from cee_model.config import Config
from cee_model.errors import InputError
from cee_model.text.encoder_layers import TOKENS
from cee_model.text.integer_encoder import Batch

ARRAY = 32, 32  # a larger one waits for a short sentence's weights, and so takes longer to simulate
LANES = 4  # at most; even one keeps up with the encoder


class Written(NamedTuple):
    """Tokens that lie end to end in memory."""

    address: int
    characters: list[int]


def choose_engine(vec_size: int | None = None, cu_num: int | None = None) -> Engine:
    vec_size = ARRAY[0] if vec_size is None else vec_size
    engine = Engine.sized(vec_size, max(vec_size, ARRAY[1]) if cu_num is None else cu_num)
    if 2 * engine.cu_num < WORD:
        raise InputError(
            f"the system needs at least {WORD // 2} output channels a cycle, not {engine.cu_num}: "
            "a narrower engine leaves gaps in a token, which the accelerator cannot read"
        )
    return engine


def choose_lanes(config: Config, asked: int | None = None) -> int:
    return min(design.choose_lanes(config), LANES) if asked is None else design.choose_lanes(config, asked)


def compile_batch(batch: Batch, engine: Engine, rtl: Path = design.RTL) -> Program:
    return Program(batch.network, engine, len(batch.pieces), rtl, token_major=True)


class System:
    """The two transports reach the same memory. Load the accelerator's weights first."""

    def __init__(self, engine: Transport, accelerator: Transport, rtl: Path | None = None) -> None:
        self.engine, self.accelerator = CnnEngine(engine, rtl), Accelerator(accelerator, rtl)

    async def encode(self, batch: Batch, program: Program, arena: int) -> tuple[Outcome, list[Written]]:
        """Run the encoder, as `compile_batch` gave it. The tokens stay in the arena until the next batch."""
        await self.engine.load(program, arena)
        outcome = await self.engine.run([batch.words])
        buffer = program.tensors[TOKENS]
        view, written = buffer.view(), []
        dense = view.column * WORD == 2 * buffer.shape[0]  # or else each token starts a beat, and is a job of its own
        for image, piece in enumerate(batch.pieces):
            step = len(piece.characters) if dense else 1
            for first in range(0, len(piece.characters), step):
                start = view.at(image=image, column=1 + piece.kept.start + first).start  # after [CLS]
                written.append(Written(arena + start * WORD, piece.characters[first : first + step]))
        return outcome, written

    async def classify(self, tokens: Written, output_address: int) -> Results:
        return await self.accelerator.classify(len(tokens.characters), tokens.address, output_address)
