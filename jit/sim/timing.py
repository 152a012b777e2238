"""The latencies behind the cycle estimate, from Tenstorrent's Wormhole ISA documentation.

Blackhole gets the same latencies and its own bandwidths.
A load is charged as if the next instruction needed its value. Not modelled: instruction caches,
mispredicted branches, conflicts on L1's banks, congestion in the NoC, and DRAM's access time.
"""

NEVER = 1 << 62

RAM_LOAD = 2
L1_LOAD = 8
REGISTER_LOAD = 7
MULTIPLY = 2
DIVIDE_LEAST = 6  # a division takes about a cycle for each bit of its dividend

NOC_ENDS = 10  # into the first router, and out of the last
NOC_HOP = 9
NOC_BYTES = (32, 64)  # per cycle, on Wormhole and on Blackhole
DRAM_BYTES = (24, 48)

UNPACK_START = 2
PACK_BYTES = (16, 64)  # for each packer: Wormhole has four, and Blackhole one
MATRIX_DEPTH = 4  # cycles that a result trails its instruction's last
SCALAR_OPERATION = 3
