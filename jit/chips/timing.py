"""How long things take on each family, in cycles. The simulator's estimates come from here.

Each figure is a documented rule, or was fitted to a measurement of one primitive on a card; none
was fitted to a whole op. `benchmarks/silicon.py` sets the model beside those measurements.

    ISA  tenstorrent/tt-isa-documentation, WormholeB0/, at the page named
    LAT  tt-metal, data_movement/noc_estimator/noc_latencies.yaml, at 795d914
    TM   tt-metal, `get_cycles_for_transaction_size` in ttnn's data movement
    NPE  tenstorrent/tt-npe, its device models, at 1021603
    WP   wolfpine 2.2, framework/perf/datasets/: one Blackhole card
"""

from typing import NamedTuple


class Timing(NamedTuple):
    """The simulator takes it as data, so all are integers. A rate is in bytes for 100 cycles."""

    ram_load: int  # from a load until an instruction can use its value
    l1_load: int
    register_load: int
    l1_store: int  # for each of a run of stores to L1
    l1_store_coalesced: int  # the same, if it is to the 16 bytes of the last
    multiply: int  # until the next instruction can start
    multiply_latency: int
    divide_least: int  # a division takes about a cycle for each bit of its dividend
    misprediction: int
    instruction_cache: int  # bytes
    small_instruction_cache: int  # those of TRISC1 and NCRISC
    prefetched_miss: int  # in straight code; a miss after a jump is a load from L1

    noc_interface: int  # to start a request, and again to answer it
    noc_port: int  # between a node and its router
    noc_hop: int
    link_bytes: int  # a flit: what a link or a port can carry in a cycle
    link_rate: int  # what they sustain
    l1_read_rate: int  # at which a core answers reads
    router_flits: int  # that a router buffers for one virtual channel
    multicast_hop: int  # to reserve the path, for each hop across the rectangle
    multicast_100_responses: int  # what a hundred receivers' responses take from the data's links

    dram_latency: int  # beyond that of L1
    dram_read_rate: int  # of one channel
    dram_write_rate: int
    dram_request: int  # the least between two reads that one node of DRAM takes from one NoC
    dram_peak_gb_per_s: int  # of all channels together

    unpack_start: int
    unpack_bytes: int  # in a cycle, at an unpacker's top speed
    unpack_least_bytes: int  # the same at its lowest, which each step of its throttle doubles
    unpack_own_bytes: int  # the most that it gets without the ports that the two share
    pack_bytes: int  # in a cycle, for each packer
    pack_accumulate: int  # how many times longer a packer takes to add into L1
    matrix_depth: int  # cycles that a result trails its instruction's last
    dst_reuse: int  # from a write of eight rows of Dst to the next arithmetic on them
    matrix_peak_flops: int  # of one core in a cycle, in one fidelity phase
    sfpu_swap: int
    sfpu_multiply: int  # until the next instruction can use the result
    scalar_operation: int


WORMHOLE = Timing(
    # ISA BabyRISCV
    ram_load=2,
    l1_load=8,
    register_load=7,
    l1_store=5,
    l1_store_coalesced=5,
    multiply=2,
    multiply_latency=2,
    divide_least=6,
    misprediction=2,
    # ISA InstructionCache
    instruction_cache=2048,
    small_instruction_cache=512,
    prefetched_miss=1,  # not measured: Blackhole's
    # ISA NoC
    noc_port=5,
    noc_hop=9,
    link_bytes=32,
    noc_interface=13,  # LAT: one read and one write of 64 bytes, on both chips
    link_rate=3000,  # NPE
    l1_read_rate=2860,  # LAT: 64 reads of 8 KiB
    router_flits=16,  # ISA DRAMTile
    multicast_hop=18,  # LAT: 64 multicasts, to 2x2 and to the grid, on both chips
    multicast_100_responses=75,  # LAT: the same to the grid, linked
    # ISA DRAMTile
    dram_read_rate=2220,
    dram_write_rate=2190,
    dram_peak_gb_per_s=288,
    dram_latency=99,  # TM: a small read, less the same of L1
    dram_request=0,  # no such limit is known
    # ISA UNPACR_Regular
    unpack_start=2,
    unpack_bytes=64,
    unpack_least_bytes=16,
    unpack_own_bytes=16,
    # ISA L1
    pack_bytes=16,
    pack_accumulate=2,
    # ISA MatrixUnit, Dst, VectorUnit and ScalarUnit
    matrix_depth=4,
    dst_reuse=5,
    matrix_peak_flops=4096,
    sfpu_swap=2,
    sfpu_multiply=2,
    scalar_operation=3,
)

# What is not named here has not been measured, or was measured to be as on Wormhole.
BLACKHOLE = WORMHOLE._replace(
    # WP riscvbench: a loop of 4 KiB runs at full speed, and one of 8 KiB takes a quarter longer
    l1_store_coalesced=1,
    multiply=1,
    instruction_cache=4096,
    small_instruction_cache=4096,
    prefetched_miss=1,
    link_bytes=64,
    link_rate=6090,  # NPE
    l1_read_rate=6090,  # LAT: 64 reads of 8 KiB run at the links' rate
    dram_read_rate=4630,  # WP dramratebench
    dram_write_rate=4630,  # not measured: that of reading
    dram_peak_gb_per_s=512,  # tt-metal, ttnn/core/operation.cpp
    dram_latency=126,  # TM: a small read, less the same of L1
    dram_request=16,  # tt-metal, issue 55898
    # Not measured: ttsim's burst for an unpacker, and the rate of Wormhole's four packers together
    unpack_bytes=128,
    unpack_least_bytes=128,
    unpack_own_bytes=128,
    pack_bytes=64,
    dst_reuse=6,  # WP tensixbench
)
