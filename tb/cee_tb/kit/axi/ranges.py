"""Ranges of memory words, and the bursts that the movers must cut them into."""

import random
from itertools import groupby

from cee_tb.kit.beats import Beat


def random_ranges(word_width: int, burst: int, count: int) -> list[dict[str, int]]:
    """Short and long ranges, many of them across a carry into some high address bit."""
    ranges = []
    for _ in range(count):
        sizes = [1, burst, random.randint(1, 3 * burst)] * 2 + [random.randint(1, 128)]
        size = min(random.choice(sizes), 1 << word_width)
        anywhere, low_bits = random.getrandbits(word_width), random.randint(0, word_width)
        before_carry = (anywhere | (1 << low_bits) - 1) - random.randrange(size)
        word = min(max(random.choice([anywhere, before_carry]), 0), (1 << word_width) - size)
        ranges.append({"word": word, "count": size})
    return ranges


def bursts(ranges: list[dict[str, int]], burst: int) -> list[Beat]:
    cut: list[Beat] = []
    for span in ranges:
        for _, group in groupby(range(span["word"], span["word"] + span["count"]), lambda word: word // burst):
            words = list(group)
            cut.append({"word": words[0], "count": len(words), "addr": 64 * words[0], "len": len(words) - 1})
    return cut
