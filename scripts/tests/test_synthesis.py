"""Resource counts and routed clocks, and the hardware's targets."""

from collections import Counter
from statistics import median

import pytest

from cee_cli.synthesis import clock, slices
from cee_cli.synthesis.area import Area, within_budget
from cee_cli.synthesis.resources import Block, Resources, by_block, total
from cee_host import design, system
from cee_host.cnn.engine import Engine
from cee_model.folder import SHIPPED, load_model
from cee_tb.toolchain.yosys import YosysError


@pytest.fixture
def paper_size(vectors):
    return load_model(vectors / "paper-size").config


def test_blocks_count_every_copy():
    shape = {"LANES": 2, "LAYERS": 3, "DILATIONS": design.packed_dilations((1, 2, 1))}
    blocks = by_block("layer_stack", shape)
    assert {name: (block.copies, block.resources.dsp) for name, block in blocks.items()} == {
        "layer_stack": (1, 0),
        "pe": (3, 0),
        "input_mapping_buffer": (3, 0),
        "mac_array": (3, 4 + 6 + 4),
        "sigmoid_lut": (3, 0),
        "gate": (3, 6),
    }
    assert blocks["sigmoid_lut"].resources.ff == 3 * 2 * 9
    assert blocks["gate"].inside == ("layer_stack", "pe")


def test_ram_counts_as_the_luts_and_blocks_that_it_takes():
    block = Block((), 1, Counter(LUT6=3, SRL16E=1, RAM32M16=2, RAMB18E2=1, RAMB36E2=2, FDRE=5, CARRY4=9))
    assert (total([block, block]), block.ram_cells) == (Resources(lut=40, ff=10, bram=5), 5)
    with pytest.raises(YosysError, match="LDCE"):
        total([Block((), 1, Counter(LDCE=1))])


@pytest.mark.parametrize(
    ("luts", "fits", "most"), [(34, True, 57), (34 * 12_000, True, 41), (34 * 15_000, False, 33)], ids=str
)
def test_the_scarcest_resource_sets_the_most_classes(paper_size, luts, fits, most):
    blocks = {
        "gate": Block(("pe",), 24, Counter(DSP48E2=2304)),
        "classifier": Block((), 1, Counter(LUT6=luts)),
        "dot_products": Block(("classifier",), 1, Counter(DSP48E2=34 * 32)),
    }
    area = Area(paper_size, 32, blocks)
    assert (area.dsp_per_lane_layer, area.fits, area.most_classes) == (3, fits, most)


@pytest.mark.signoff
def test_the_full_accelerator_fits_with_its_memories_in_ram(paper_size):
    area = Area.of(paper_size, 32)
    assert area.fits and area.dsp_per_lane_layer == 3
    assert area.whole.dsp == 32 * (3 * 24 + 34), "no multiplier may move into LUTs"
    # As flip-flops, the weights would take 278,528 and the smallest FIFO 4,496.
    for name, limit in {"classifier": 25_000, "stream_fifo": 2_000}.items():
        assert area.blocks[name].ram_cells and area.blocks[name].resources.ff < limit


@pytest.mark.signoff
def test_two_pes_route_at_135_mhz(paper_size):
    _, top, parameters, seeds = slices.two_pes(paper_size)
    routes = [clock.route(top, parameters, seed) for seed in seeds]
    assert median(route.mhz for route in routes) >= 135
    for route in routes:
        assert route.used["MULT18X18D"] == 8 * (2 * 3 + 1)
        assert route.logic_ns + route.routing_ns == pytest.approx(1000 / route.mhz, abs=0.05)


@pytest.mark.signoff
def test_the_large_engine_fits_beside_the_pipeline():
    engine, config = Engine.sized(64, 64), load_model(SHIPPED).config
    blocks = by_block("cnn_engine", engine.parameters).values()
    assert total(blocks).dsp == engine.dsps
    assert within_budget(total([*blocks, *Area.of(config, system.choose_lanes(config)).blocks.values()]))


@pytest.mark.signoff
def test_a_small_cnn_engine_routes_at_120_mhz():
    piece = slices.cnn()
    clocks = [clock.route(piece.top, piece.parameters, seed, placer=piece.placer).mhz for seed in piece.seeds]
    assert median(clocks) >= 120
