import random

from cocotb.triggers import FallingEdge, ReadOnly

from cee_tb.kit import clocking
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.stimulus import any_size
from cee_tb.toolchain.settings import settings

PARAMETERS = {"small": {"WIDTH": 4, "DEPTH": 8, "BITS": 4, "ADDRESS": 4, "OPEN": 4}}


@scenario(30_000)
async def rows_reach_their_owners_and_take_turns(dut):
    """Plays the walkers, the reader and the datapath, and accounts for every word."""
    depth, longest = settings()["DEPTH"], 2 ** settings()["BITS"] - 1
    await clocking.start(dut)
    for cycles in [120] * 60 + [3 * depth] * 4:  # the long ones fill the FIFOs, and go round them
        await FallingEdge(dut.clk)
        words = {"input": any_size(longest if cycles == 120 else min(longest, depth // 2)), "operand": any_size(depth)}
        dut.rst.value, dut.input_words.value, dut.operand_words.value = 1, words["input"], words["operand"]
        eager = {name: random.choice([0.2, 0.9]) for name in ("input_valid", "operand_valid", "ask_ready", "s_valid")}
        coming, kept, reserved, unclaimed, claimed, last = [], [], 0, 0, 0, "operand"
        for cycle in range(cycles):
            await FallingEdge(dut.clk)
            now = {name: random.random() < chance for name, chance in eager.items()}
            now |= {name: random.getrandbits(len(dut[name])) for name in ("input_word", "operand_word", "s_data")}
            now |= {"claim": unclaimed > 0 and random.random() < 0.5, "take": claimed > 0 and random.random() < 0.5}
            for name, value in (now | {"rst": 0}).items():
                dut[name].value = value
            await ReadOnly()

            fits = now["operand_valid"] and reserved + words["operand"] <= depth
            owner = "operand" if fits and (last == "input" or not now["input_valid"]) else "input"
            asking = (fits or now["input_valid"]) and len(coming) < settings()["OPEN"]
            asked = asking and now["ask_ready"]
            assert dut.ask_valid.value == asking
            assert not asking or (dut.ask_word.value, dut.ask_count.value) == (now[f"{owner}_word"], words[owner])
            assert [dut[f"{name}_ready"].value for name in words] == [asked and owner == name for name in words]
            assert dut.has_operand.value == (unclaimed > 0)
            assert dut.s_ready.value == bool(coming and coming[0]["since"] < cycle - 1)
            arriving = coming[0]["owner"] if now["s_valid"] and dut.s_ready.value else None
            assert dut.is_input.value == (arriving == "input")
            assert not now["take"] or dut.operand.value == kept.pop(0)

            if arriving:
                kept += [now["s_data"]] * (arriving == "operand")
                coming[0]["left"] -= 1
                coming = [row for row in coming if row["left"]]
            if asked:
                coming.append({"owner": owner, "left": words[owner], "since": cycle})
                last = owner
            reserved += words["operand"] * (asked and owner == "operand") - now["take"]
            unclaimed += (arriving == "operand") - now["claim"]
            claimed += now["claim"] - now["take"]


def test_row_fetcher(run_bench):
    run_bench()
