"""The chance of a stall in a cycle, and its limits."""

from cee_model.errors import InputError

MAX_STALL = 0.999


def check_stall(chance: float) -> None:
    if not 0 <= chance <= MAX_STALL:
        raise InputError(f"the stall chance must be from 0 to {MAX_STALL}, not {chance}")
