"""How long things take on each family, in cycles. The simulator's estimates come from here."""

from typing import NamedTuple


class Timing(NamedTuple):
    """The simulator takes this as data, so every field is an integer."""

    ram_load: int
    l1_load: int
    register_load: int
    multiply: int
    divide_least: int  # a division takes about a cycle for each bit of its dividend

    noc_ends: int  # into the first router, and out of the last
    noc_hop: int
    link_bytes: int  # that a link of the NoC carries in a cycle
    dram_bytes: int  # that a bank moves in a cycle
    dram_peak_gb_per_s: int  # of all channels together

    unpack_start: int
    unpack_bytes: int  # in a cycle, at an unpacker's top speed
    unpack_least_bytes: int  # the same at its lowest, which each step of its throttle doubles
    pack_bytes: int  # in a cycle, for each packer
    matrix_depth: int  # cycles that a result trails its instruction's last
    matrix_peak_flops: int  # of one core in a cycle, in one fidelity phase
    sfpu_swap: int
    scalar_operation: int


WORMHOLE = Timing(
    ram_load=2,
    l1_load=8,
    register_load=7,
    multiply=2,
    divide_least=6,
    noc_ends=10,
    noc_hop=9,
    link_bytes=32,
    dram_bytes=24,
    dram_peak_gb_per_s=288,
    unpack_start=2,
    unpack_bytes=64,
    unpack_least_bytes=16,
    pack_bytes=16,
    matrix_depth=4,
    matrix_peak_flops=4096,
    sfpu_swap=2,
    scalar_operation=3,
)

BLACKHOLE = WORMHOLE._replace(
    link_bytes=64,
    dram_bytes=48,
    dram_peak_gb_per_s=512,
    unpack_bytes=128,
    unpack_least_bytes=128,
    pack_bytes=64,
)
