"""The compiler alone. tb/cnn/test_networks.py runs its programs."""

import itertools
import random
import time

import numpy as np
import pytest
import torch

from cee_host.cnn.commands import PARAMETER_TARGETS, Load
from cee_host.cnn.compiler import Program
from cee_host.cnn.engine import Engine
from cee_host.cnn.progressions import progressions
from cee_host.cnn.ring import Ring
from cee_host.cnn.unfolding import MAX_GROWTH
from cee_model.cnn import integer, rows
from cee_model.cnn.graph import Operand, Pool, Product, Softmax, Window
from cee_model.errors import InputError
from cee_tb.kit.cnn.loops import indices, offset
from cee_tb.kit.cnn.plain_networks import plain_conv, plain_layer, plain_network
from cee_tb.kit.cnn.random_networks import KINDS, random_network

DEFAULT, TINY = Engine.sized(), Engine(2, 4, 64, 32, 8)
POINT = Window((1, 1))
# Each layer reads the input of its own name in capitals. It comes with that input's shape, and the rule that it breaks.
PAST_A_LIMIT = [
    (plain_conv("deep", "DEEP", (32769, 1), POINT), (32769, 1, 1), "sums 32,784 products, and the limit is 32,768"),
    (
        plain_conv("dilated", "DILATED", (64, 1), Window((1, 1), (1, 2), dilation=(1, 4096))),
        (64, 1, 4097),
        "takes 8,194 beats, and the input buffer has 8,192",
    ),
    (
        plain_layer("padded", "PADDED", Pool(Window((1, 1), padding=(32001, 0)), "sum"), (1, 1, 1)),
        (1, 1, 1),
        "is 32,001 long, and the limit is 32,000",
    ),
    (
        plain_layer("long", "LONG", Softmax(), (65536, 1, 1), **rows.softmax_fields(8)),
        (65536, 1, 1),
        "works on 65,536 channels at once, and the limit is 65,535",
    ),
]


def test_every_layer_past_a_limit_is_refused_by_name():
    layers, shapes, rules = zip(*PAST_A_LIMIT, strict=True)
    inputs = {layer.name.upper(): shape for layer, shape in zip(layers, shapes, strict=True)}
    fine = plain_conv("fine", "deep", (1, 1), POINT)
    with pytest.raises(InputError) as refusal:
        Program(plain_network(inputs, layers[0], fine, *layers[1:]), DEFAULT, 1)
    for line, layer, rule in zip(str(refusal.value).splitlines(), layers, rules, strict=True):
        assert line.startswith(f"layer {layer.name}: ") and rule in line


def test_layers_at_the_limits_are_taken():
    network = plain_network(
        {"deep": (32768, 1, 1), "wide": (64, 1, 4096), "long": (65535, 1, 1)},
        plain_conv("a", "deep", (32768, 1), POINT),
        plain_conv("b", "wide", (64, 1), Window((1, 1), (1, 2), dilation=(1, 4095))),
        plain_layer("c", "a", Pool(Window((1, 1), padding=(32000, 0)), "sum"), (1, 1, 1)),
        plain_layer("d", "long", Softmax(), (65535, 1, 1), **rows.softmax_fields(8)),
    )
    assert {each.layer for each in Program(network, DEFAULT, 1).passes} == {0, 1, 2, 3}


def test_an_arena_past_its_limit_is_refused():
    network = plain_network({"x": (1, 1000, 1000)}, plain_conv("y", "x", (1, 1), Window((1000, 1000))))
    with pytest.raises(InputError, match=r"40 images need .* bytes; the limit is 4 GiB"):
        Program(network, DEFAULT, 40)


def test_a_chain_takes_the_scratch_memory_of_two_layers():
    layers = (plain_conv(str(n + 1), str(n), (32, 32), Window((8, 8))) for n in range(20))
    program = Program(plain_network({"0": (32, 8, 8)}, *layers), DEFAULT, 3)
    assert program.words - program.scratch == 2 * 3 * 8 * 8


@pytest.fixture(params=range(3))
def program(request, seed):
    network, _ = random_network(1000 * seed + request.param, TINY, KINDS * 3)
    return Program(network, TINY, 2, token_major=request.param == 1)


def test_no_tensor_is_overwritten_while_it_is_needed(program):
    network, owners = program.network, np.full(program.words, "", object)

    def words(name):
        return owners[program.tensors[name].start :][: program.tensors[name].words]

    given = [*network.constants, *(port.tensor for port in network.inputs)]
    for name in given:
        words(name)[:] = name
    for layer in network.layers:
        words(layer.name)[:] = layer.name
        assert all(set(words(name)) == {name} for name in layer.reads)
    assert all(set(words(name)) == {name} for name in [*given, *(port.tensor for port in network.outputs)])
    assert program.words - program.scratch < sum(program.tensors[layer.name].words for layer in network.layers)


def nested(start, counts, strides):
    return [start + offset(index, strides) for index in indices(counts)]


def test_a_load_waits_for_the_passes_that_write_its_words(program):
    """Loads are done in order, so each also waits as long as any before it."""
    written_after, waited, passes, checked = {}, 0, 0, 0
    for each in program.commands:
        if not isinstance(each, Load):
            passes += 1
            words = [] if each.reduction else nested(each.target.start, each.counts, each.target[:0:-1])
            written_after |= dict.fromkeys(words, passes)
            continue
        waited = max(waited, each.after)
        assert waited <= passes
        if each.target not in PARAMETER_TARGETS:
            words = nested(each.source, *zip((each.words, 1), *each.loops, strict=True))
            needed = max(written_after.get(word, 0) for word in words)
            assert waited >= needed
            checked += needed == passes
    assert checked, "no load reads what the pass before it wrote"


@pytest.mark.parametrize("depth", [2, 8, 64])
def test_a_ring_overwrites_nothing_that_a_pass_still_needs(seed, depth):
    pick, ring, cells, waited, reused = random.Random(seed), Ring(depth), [(None, 0)] * depth, 0, 0
    sizes = [pick.randint(1, pick.choice([depth // 2, depth])) for _ in range(6)]
    for passes in range(1, 500):
        content = pick.randrange(len(sizes))
        claim = ring.claim(content, sizes[content], passes)
        reused += not claim.fresh
        for index in range(sizes[content]):
            held, needed_for = cells[(claim.start + index) % depth]
            waited = max(waited, claim.free_after(index + 1))
            assert needed_for <= waited < passes if claim.fresh else held == (content, index)
            cells[(claim.start + index) % depth] = (content, index), passes
    assert reused > 50


def test_a_ring_with_room_makes_no_load_wait_for_the_pass_before():
    ring = Ring(8)
    assert [ring.claim(passes, 4, passes).free_after(4) for passes in range(1, 6)] == [0, 0, 1, 2, 3]


def copied(places):
    found = [(target, run, index) for run in progressions(places) for index, target in enumerate(run.targets)]
    assert sorted(target for target, *_ in found) == list(range(len(places)))
    assert all(run.step >= 0 for _, run, _ in found)
    return [-1 if run.source is None else run.source + index * run.step for _, run, index in sorted(found)]


def test_progressions_give_back_every_short_list():
    for length in range(1, 6):
        for places in itertools.product(range(-1, 3), repeat=length):
            assert copied(places) == list(places)


@pytest.mark.parametrize(
    ("places", "runs"),
    [
        (range(5, 900, 7), 1),
        (range(99, -1, -1), 1),
        ([7] * 100, 1),
        ([n // 3 for n in range(300)], 3),
        ([-1, -1, *range(100), -1], 3),
        ([2, 1, *range(100), 98, 97], 3),
        ([-1 if n % 2 else n // 2 for n in range(199)], 2),
    ],
    ids=["slice", "flip", "repeat", "upsampling", "padding", "reflection", "zeros between"],
)
def test_a_regular_list_takes_few_progressions(places, runs):
    assert copied(places) == list(places)
    assert len(progressions(places)) == runs


def test_an_unfolded_network_computes_the_same(seed):
    engine, ways = Engine.sized(16, 16), set()
    for draw in range(80):
        network, inputs = random_network(1000 * seed + draw, engine, ["dense"], side=8, tiles=1)
        program, last = Program(network, engine, 2), network.layers[-1]
        outputs = integer.run(network, inputs), integer.run(program.network, program.laid_out(inputs))
        assert torch.equal(*(tensors[last.name] for tensors in outputs))
        if program.network.inputs != network.inputs:
            ways.add("whole" if program.network.layers[-1].core.window.taps == 1 else "by row")
    assert ways == {"whole", "by row"}


@pytest.mark.parametrize(("kernel", "stride", "steps"), [(3, 1, 2), (7, 2, 10), (11, 4, 23)])
def test_a_stem_is_unfolded_to_fill_the_array(kernel, stride, steps):
    window = Window((224 // stride,) * 2, (kernel, kernel), (stride, stride), padding=(kernel // 2,) * 2)
    stem = plain_conv("stem", "x", (3, 32), window)
    program = Program(plain_network({"x": (3, 224, 224)}, stem), DEFAULT, 1)
    assert program.passes[0].sweep.steps == steps
    assert program.tensors["x"].words <= MAX_GROWTH * 224 * 224

    shared = Program(plain_network({"x": (3, 224, 224)}, stem, plain_conv("other", "x", (3, 1), POINT)), DEFAULT, 1)
    assert shared.passes[0].sweep.steps == kernel * kernel


def test_the_time_to_compile_grows_no_faster_than_the_batch():
    tokens, scores = Window((1, 12)), (12, 1, 12)
    network = plain_network(
        {"x": (64, 1, 12)},
        plain_conv("keys", "x", (64, 64), tokens, operand=Operand("x", "add"), low=-127, high=127),
        plain_layer("scores", "x", Product("keys", "keys"), scores),
        plain_layer("weights", "scores", Softmax(), scores, **rows.softmax_fields(8)),
    )

    def cost(images):
        start = time.process_time()
        program = Program(network, DEFAULT, images)
        return time.process_time() - start, program.descriptors

    cost(1)
    (short, few), (long, many) = cost(125), cost(2000)
    assert many <= 16 * few
    assert long < 3 * 16 * short
