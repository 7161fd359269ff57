"""The paper's network, and the figures that ours are set beside."""

from cee_model.config import Config

NETWORK = Config(
    length=1024, dilations=(1, 2, 4) * 8, gate="highway", data_frac=8, weight_frac=6, fc_frac=10, classes=34
)

# Derived from its text and its code listing.
LANES = 4
DSP_PER_LANE_LAYER = 5
DSP = LANES * (DSP_PER_LANE_LAYER * NETWORK.layers + NETWORK.classes)
CYCLES_PER_TOKEN = NETWORK.length // LANES
LATENCY_CYCLES = int(1.7 * CYCLES_PER_TOKEN)

# As it reports them.
GOPS = 97
TIMES_ITS_CPU = 67
