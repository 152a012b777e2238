"""A C++ kernel of raw Tensix words, which leaves the engines as badly as one of tt-llk's may.

tt-llk's functions of the vector unit set its programmable constants, load macros and lane
settings, and do not put them back. Its other kernels leave address modes, counters, ReLU, edge
masks and accumulation in L1.
"""

import ttnn

from support.ttnn_tensors import cores, put

_SFPU = [
    0x8A00300A,  # SFPENCC: use the lane flags, and set them all
    0x71007FC0,  # SFPLOADI: LReg 0 is NaN
    *(0x91000000 | target << 4 for target in (0, 1, 4, 5, 11, 12, 13, 14)),  # SFPCONFIG from it
    0x91077081,  # SFPCONFIG: the load macros' other bits
    0x910104F1,  # SFPCONFIG: track indices in a swap, as top-k does, and exchange its operands
    0x7B000900,  # SFPSETCC: clear the lane flags, since 0 is not negative
]
_ROW_COUNTERS = 0x37022207  # SETRWC: SrcA, SrcB and Dst stand at row 8
_ADDRESS_COUNTERS = 0x51E0820F  # SETADCXY: the unpackers and packers stand at Y = 1
_FULL_SEMAPHORES = [0xA3110000 | 4 << number for number in (1, 2, 7)]

# Each thread's own words, and the config words, with a wrong value for each.
_THREAD_WORDS = {
    "wormhole": (
        {3: 0},
        {1: 64, 2: 1, 5: 3, 6: 1, 7: 0x101, 9: 0x404, 23: 4, 24: 2, 26: 8, 48: 1, 51: 1},
        {31: 1},
    ),
    "blackhole": (
        {5: 0},
        {1: 64, 2: 1, 3: 1, 7: 3, 12: 0x101, 13: 0x404, 28: 4, 29: 2, 31: 8},
        {37: 1},
    ),
}
_CONFIG_WORDS = {  # fp32 Dst; ReLU; the edge mask; adding into L1; where the packer starts in Dst
    "wormhole": {1: 0x60000000, 2: 0x4, 20: 0x1, 59: 1 << 21, 152: 128},
    "blackhole": {1: 0x60000000, 2: 0x4, 24: 0x1, 71: 1 << 19, 180: 128},
}


def poison(device, arch, grid):
    unpack, math, pack = (
        [0xB2000000 | word << 16 | value for word, value in words.items()]
        for words in _THREAD_WORDS[arch]
    )
    threads = (
        [*unpack, _ADDRESS_COUNTERS & ~(4 << 21)],
        [*_SFPU, _ROW_COUNTERS, *_FULL_SEMAPHORES, *math],
        [*pack, _ADDRESS_COUNTERS & ~(3 << 21)],
    )
    lines = []
    for number, words in enumerate(threads):
        stores = [(0xFFE40000, word) for word in words]
        stores += [(0xFFE00000 + 4 * register, 0x1234) for register in range(8)]
        if number == 2:
            stores += [(0xFFEF0000 + 4 * word, x) for word, x in _CONFIG_WORDS[arch].items()]
        body = [f"*(volatile unsigned*){address:#x} = {value:#x};" for address, value in stores]
        lines += [f"#if COMPILE_FOR_TRISC == {number}", *body, "#endif"]
    kernel = ttnn.KernelDescriptor(
        kernel_source="\n".join(["void kernel_main() {", *lines, "}"]),
        source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
        core_ranges=cores((0, 0), (grid[0] - 1, grid[1] - 1)),
        config=ttnn.ComputeConfigDescriptor(),
    )
    unused = put(device, [0])
    ttnn.generic_op([unused, unused], ttnn.ProgramDescriptor(kernels=[kernel]))
