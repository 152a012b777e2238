"""How long things take on each family, in cycles. The simulator's estimates come from here."""

from typing import NamedTuple


class Timing(NamedTuple):
    link_bytes: int  # that a link of the NoC carries in a cycle
    dram_peak_gb_per_s: int  # of all channels together
    matrix_peak_flops: int  # of one core in a cycle, in one fidelity phase


WORMHOLE = Timing(link_bytes=32, dram_peak_gb_per_s=288, matrix_peak_flops=4096)
BLACKHOLE = Timing(link_bytes=64, dram_peak_gb_per_s=512, matrix_peak_flops=4096)
