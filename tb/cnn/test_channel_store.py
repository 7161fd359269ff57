import random

from cee_host.cnn.engine import ceil_div, constant
from cee_tb.kit.bench import scenario
from cee_tb.kit.cnn.operands import near_miss
from cee_tb.kit.cnn.timetable import Timetable
from cee_tb.kit.stimulus import random_words
from cee_tb.toolchain.settings import settings

PARAMETERS = {"8-lanes": {"LANES": 8, "DEPTH": 8, "LOW": 3, "WIDTH": 5}}


@scenario()
async def each_lane_gets_its_own_channels_bits(dut):
    lanes, depth, words = settings()["LANES"], settings()["DEPTH"], ceil_div(settings()["LANES"], 4)
    timetable = Timetable(dut, ("put", "read"), flags=(), kept=["constants"])

    def place(address, word):
        return (random.getrandbits(24) * depth + address) * words + word  # the store wraps round

    def plan(addresses):
        channels = {address: random_words(128, 4 * words) for address in addresses}
        loads = [(address, word) for address in addresses for word in range(words)]
        for address, word in timetable.each(random.sample(loads, len(loads))):
            timetable.drive(put=1, place=place(address, word), word=channels[address][4 * word :][:4])
        for address in timetable.each(random.choices(addresses, k=20)):
            timetable.drive(put=1, place=place(near_miss(addresses, depth), random.randrange(words)))
            timetable.drive(read=1, address=address)
            kept = [channel >> settings()["LOW"] for channel in channels[address][:lanes]]
            timetable.expect(constant("RAM_STAGES"), constants=kept)

    await timetable.start()
    await timetable.passes(plan, [random.sample(range(depth), 3) for _ in range(10)])


def test_channel_store(run_bench):
    run_bench()
