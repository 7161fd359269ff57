import random

import cocotb

from cee_host.cnn.engine import constant
from cee_tb.kit import clocking
from cee_tb.kit.bench import Bench, scenario
from cee_tb.kit.stepping import chance, cycle, noise

PARAMETERS = {"shipped": {"TICKETS": constant("TICKETS")}}
TICKET = ("count", "fetch", "target", "place", "part", "last")


class Placer(Bench):
    def __init__(self, dut):
        super().__init__(dut)
        self.tickets, self.words, self.due = self.source("s_", *TICKET), self.source("word_"), []
        self.words.port.fields["data"] = dut.word
        cocotb.start_soon(self.watch())

    def ranges(self, counts, last=0.5):
        """A ticket for each count, and the first words of each, which become due."""
        tickets, words = [], []
        for count in counts:
            ticket = {name[2:]: value for name, value in noise(self.dut, "s_target", "s_place", "s_part").items()}
            tickets.append(ticket := ticket | {"count": count, "fetch": chance(0.2), "last": chance(last)})
            for index in range(min(count, 40)):
                words.append({"data": random.getrandbits(512)})
                self.due.append((ticket, index, words[-1]["data"]))
        return tickets, words

    async def watch(self):
        dut, done = self.dut, 0
        await cycle(dut)
        while True:
            await cycle(dut)
            assert dut.loads_done.value == done, "a load is done in the cycle after its last word is put"
            if self.due and self.due[0][0]["target"] == 7 and not self.due[0][0]["fetch"]:
                put = dut.put_word.value == self.due[0][2]  # no buffer has that number
            else:
                put = dut.descriptor_valid.value or dut.put.value != 0
            if put:
                ticket, index, word = self.due.pop(0)
                assert (dut.descriptor_valid.value, dut.put_word.value) == (ticket["fetch"], word), ticket
                assert dut.put.value == (0 if ticket["fetch"] else 1 << ticket["target"] & 127), ticket
                assert (dut.put_place.value, dut.put_part.value) == ((ticket["place"] + index) % 2**24, ticket["part"])
                done += not ticket["fetch"] and ticket["last"] and index == ticket["count"] - 1
            if dut.rst.value:
                self.due[:], done = [], 0

    async def move(self, counts, idle=(0, 0), last=0.5):
        tickets, words = self.ranges(counts, last)
        cocotb.start_soon(self.tickets.send(tickets, idle[0]))
        await self.words.send(words, idle[1])
        await clocking.cycles(self.dut, 5)
        assert not self.due


@scenario(20_000)
async def each_word_goes_where_its_ticket_says(dut):
    bench = Placer(dut)
    await bench.start()
    for idle in [(0, 0), (0.8, 0), (0, 0.5), (0.5, 0.5)]:
        await bench.move([random.choice([1, 1, 2, 3, random.randint(4, 20)]) for _ in range(70)], idle)


@scenario(1_500)
async def a_word_each_cycle_even_with_a_load_for_each(dut):
    bench = Placer(dut)
    await bench.start()
    await clocking.within(1400 + 10, bench.move([1] * 1400, last=1))


@scenario(5_000)
async def long_ranges_do_not_end_early_and_a_reset_drops_them(dut):
    bench = Placer(dut)
    await bench.start()
    for bit in range(2, 21):
        for count in (1 << bit | 1, 1 << bit | 3):
            tickets, words = bench.ranges([count, 1])
            await bench.tickets.send(tickets)
            await bench.words.send(words[:5])
            await clocking.reset(dut)
            await cycle(dut)
    await bench.move([2, 1])


def test_placer(run_bench):
    run_bench()
