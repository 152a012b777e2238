"""Seeded streams of Tensix instructions, for comparing simulators bit for bit.

Each fills the sources and Dst with awkward values, runs random instructions of one kind, and packs
Dst out. The words are spelt out here, so that they owe nothing to ttc's tables.
"""

import hashlib
import random

import numpy as np

from support import bare

FP32, TF32, BF16, BFP8, INT32, UINT16 = 0, 4, 5, 6, 8, 9
INPUT, OUTPUT, OUTPUT_BYTES = 0x40000, 0x80000, 0x8000
KINDS = ("matrix", "moves", "vector", "multiply_add", "unpack", "pack", "expanders", "counters")
SPECIALS = (
    *(0, 1, 0x10000, 0x7F0000, 0x7FFFFF, 0x800000, 0x810000, 0x3F800000, 0x3F808000, 0x3F7FFFFF),
    *(0x7F7F0000, 0x7F7FFFFF, 0x7F800000, 0x7F800001, 0x7FC00000, 0x7FFFFFFF),
)


def awkward_floats(rng, count):
    """fp32 bits, in runs that are ordinary, tiny, huge, nearly cancelling or special."""
    values = []
    while len(values) < count:
        low, high = rng.choice(
            [(120, 130)] * 4 + [(0, 6), (58, 68), (188, 194), (250, 255), (0, 255)]
        )
        special, fraction = (
            rng.choice((0, 0, 0.05, 0.5)),
            rng.choice((0x7FFFFF, 0x7FFFFF, 0x400001)),
        )
        for _ in range(rng.choice((16, 256, 1024))):
            ordinary = rng.randint(low, high) << 23 | rng.getrandbits(23) & fraction
            magnitude = rng.choice(SPECIALS) if rng.random() < special else ordinary
            values.append(rng.getrandbits(1) << 31 | magnitude)
    return np.array(values[:count], np.uint32)


class Stream:
    def __init__(self, blackhole, kind, seed):
        self.blackhole, self.rng, self.code = blackhole, random.Random(f"{kind} {seed}"), []
        self.floats = awkward_floats(self.rng, 8192)
        self.wide, self.packed = self.rng.randrange(2), 0
        self.emit(0x10, 3 << 19)
        self.emit(0x8A, 0x300A)
        getattr(self, kind)()

    def pick(self, wormhole, blackhole):
        return blackhole if self.blackhole else wormhole

    def emit(self, opcode, operands=0):
        self.code += bare.tensix(opcode << 24 | operands)

    def config(self, wormhole, blackhole, value):
        self.emit(0x45, (value & 0xFFFF) << 8)
        self.emit(0x45, value >> 16 << 8 | 1)
        self.emit(0xB0, self.pick(wormhole, blackhole))

    def setting(self, wormhole, blackhole, value):
        self.emit(0xB2, self.pick(wormhole, blackhole) << 16 | value)

    def formats(self, a, b, packed=BF16, keep_denormals=0):
        self.config(1, 1, a << 17 | b << 21 | packed << 25 | 3 * self.wide << 29)
        self.config(2, 2, keep_denormals)

    def fill(self, unit, source, result, flags=0, to_dst=False, count=1024, valid=True, row=0):
        base = 40 * unit, 48 * unit
        address = INPUT + (0 if source in (FP32, INT32) else 0x8000) + 1024 * self.rng.randrange(8)
        for offset, value in enumerate((256 << 16 | 0x10 | source, 4 << 16 | 1)):
            self.config(52 + base[0] + offset, 64 + base[1] + offset, value)
        self.config(60 + base[0], 72 + base[1], 0x20 | result | flags)
        self.config(61 + base[0], 73 + base[1], 1 | to_dst << 4)
        self.config(64 + base[0], 76 + base[1], address // 16 - 1)
        self.config(72, 84, 64 + 16 * row)
        self.config(74, 86, 256)
        self.setting(3, 5, 0 if to_dst else 4)
        self.emit(0x5E, 1 << 21 + unit | count - 1 << 10)
        self.emit(0x42, unit << 23 | 0x81 | (valid and not to_dst) << 6)

    def fill_sources(self):
        choices = [(BF16, BF16), (BF16, BF16), (FP32, TF32), (FP32, BF16), (BFP8, BFP8)]
        (a_in, a), (b_in, b) = self.rng.choice(choices), self.rng.choice(choices)
        self.fill(0, a_in, a, self.rng.randrange(2) << 8)
        self.fill(1, b_in, b)
        self.formats(a, b)
        return a, b

    def fill_dst(self):
        if self.wide:
            self.fill(0, FP32, FP32, to_dst=True)
            return
        self.fill(0, BF16, BF16)
        self.formats(BF16, BF16, keep_denormals=1)
        for row in range(0, 64, 8):
            self.emit(0x12, row << 17 | 0x2000 | row)
        self.emit(0x37, 1 << 22)

    def pack_dst(self, inner=None, outer=None, relu=0, accumulate=0, edges=None, together=False):
        """64 rows, as they are unless told otherwise."""
        if inner is None:
            inner = outer = FP32 if self.wide else UINT16
        inner_size, address = 4 >> (inner & 3), OUTPUT + 0x1100 * self.packed
        self.packed += 1
        self.formats(BF16, BF16, inner)
        self.config(2, 2, relu)
        self.config(14, 18, self.wide)
        self.config(8, 12, 16 * inner_size << self.pick(12, 16))
        for index, base in enumerate(self.pick((56, 84, 96, 124), (68,))):
            start = address // 16 - 1 | together << 31 if index == 0 else 65 * index - 1
            values = 4 << 16, start, inner << 8 | outer << 4 | 1, accumulate << self.pick(21, 19)
            for offset, value in enumerate(values):
                self.config(base + offset, base + offset, value)
            self.config(24 + index, 28, 16 << 8)
            self.config(152 + index, 180, 16 * index)
        self.config(16, 20, edges or 0)
        self.config(20, 24, 0xFFFF)
        self.config(21, 25, 1)
        rows = self.pick(16 if together else self.rng.choice((1, 8)), self.rng.choice((1, 2, 4)))
        steps = 1 if together and not self.blackhole else 64 // rows
        self.setting(31, 37, rows & 15)
        self.emit(0x51, 4 << 21 | 0xF)
        self.emit(0x5E, 4 << 21 | self.pick(16 * rows, 16) - 1 << 10)
        chosen = self.pick(15 if together else 1, (1 << rows) - 1 & 15 if rows < 4 else 0)
        for step in range(steps):
            self.emit(0x41, chosen << 8 | (step == steps - 1))

    def matrix(self):
        rng = self.rng
        self.fill_dst()
        self.setting(9, 13, 0x0810)
        self.setting(24, 29, 1 << 13)
        self.setting(25, 30, 1 << 15)
        for _ in range(3):
            self.fill_sources()
            for _ in range(12):
                opcode, row = (
                    rng.choice((0x26, 0x26, 0x27, 0x28, 0x30, 0x34, 0x10)),
                    8 * rng.randrange(8),
                )
                mode = rng.randrange(3) << (15 if opcode == 0x34 else self.pick(15, 14))
                if opcode in (0x28, 0x30):
                    self.emit(0x37, 8)
                    row |= rng.randrange(8) << 19
                elif opcode in (0x27, 0x34):
                    row |= (rng.randrange(4) if opcode == 0x27 else 1) << 19
                self.emit(opcode, mode | row)
            self.emit(0x37, 3 << 22 | 15)
        self.pack_dst()

    def moves(self):
        rng = self.rng
        self.fill_dst()
        for _ in range(3):
            a, b = self.fill_sources()
            if self.blackhole and rng.randrange(2):
                self.emit(0xB2, 2 << 16 | rng.randrange(2))
            self.formats(a, b, keep_denormals=rng.randrange(2))
            choices = [0x12, 0x13, 0x0B, 0x16] + [0x08, 0x0A] * (self.wide or TF32 not in (a, b))
            for opcode in rng.choices(choices, k=12):
                rows = 8 * rng.randrange(8) << 17 | 8 * rng.randrange(8)
                mode = rng.randint(2, 5) << self.pick(12, 11) if opcode == 0x13 else 0x2000
                self.emit(opcode, 0 if opcode == 0x16 else rows | mode)
            self.emit(0x37, 3 << 22 | 15)
        self.fill(0, BF16, BF16)
        self.fill(1, BF16, BF16)
        self.formats(BF16, BF16)
        for address in range(128, 132, 2):  # a row of ones, for the maximum's scale
            self.emit(0x72, 10 << 20 | 2 + self.wide << 16 | address)
        self.emit(0x0A, 0x2000 | 128)
        self.emit(0x10, 4)
        for row in (0, 4, 4):
            self.emit(0x33, 1 << 19 | row)
        self.pack_dst()

    def vector(self, operations=None):
        rng, self.wide = self.rng, 1
        self.fill_dst()
        self.formats(BF16, BF16)
        for address in range(0, 64, 4):
            for register in range(8):
                mode = rng.choice((0, 3, 3, 4, 12, 2))
                self.emit(0x70, register << 20 | mode << 16 | 2 * rng.randrange(address // 2, 32))
            for _ in range(rng.randint(1, 4)):
                (operations or self.lane_operation)()
            self.emit(0x72, 0 << 20 | rng.choice((3, 4, 4, 4, 12)) << 16 | address)
            self.emit(0x8A, 0x300A)
            self.emit(0x72, 1 << 20 | rng.choice((4, 4, 4, 0, 2)) << 16 | address + 2)
        self.pack_dst()

    def multiply_add(self):
        self.vector(self.arithmetic)

    def arithmetic(self):
        rng, result = self.rng, self.rng.randrange(2) << 4
        a, b, c = (rng.choice((*range(8), *range(16))) for _ in range(3))
        opcode, operands = rng.choice(
            [(0x84, a << 16 | b << 12 | c << 8 | self.pick(0, rng.randrange(4)))] * 4
            + [(0x85, 10 << 16 | b << 12 | c << 8), (0x86, a << 16 | b << 12 | 9 << 8)]
            + [(0x74, rng.getrandbits(16) << 8), (0x75, rng.getrandbits(16) << 8)]
        )
        self.emit(opcode, operands | result)

    def lane_operation(self):
        rng = self.rng
        result, c, small = (
            rng.randrange(2),
            rng.choice((*range(8), *range(16))),
            rng.randint(-40, 40),
        )
        registers, immediate = c << 8 | result << 4, (small & 0xFFF) << 12
        modes = {
            0x77: (0, 1, 2, 10),
            0x78: (0, 1),
            0x7C: (0, 1),
            0x7D: (0, 1),
            0x81: (0, 2, 4),
            0x7E: (0,),
            0x7F: (0,),
            0x80: (0,),
            0x8D: (0,),
            0x83: (0,),
            0x90: (0,),
            0x82: (0, 2),
            0x89: (0, 1),
            0x8E: (1, 2, 3, 6, 7),
            0x92: (0, 1, 9),
            0x7A: self.pick((0,), (0, 2)),
            **self.pick({}, {0x96: (1, 8), 0x97: (1, 8)}),
        }
        choices = [[(opcode, registers | rng.choice(each))] for opcode, each in modes.items()]
        choices += [
            [(0x76, immediate | registers | rng.randrange(2))],
            [(0x79, immediate | registers | rng.choice((0, 1, 2, 4, 5, 6, 8, 9, 10)))],
            [(0x7A, immediate | registers | rng.choice(self.pick((1,), (1, 3, 5, 7))))],
            [(0x82, rng.randrange(256) << 12 | registers | 1)],
            [(0x89, 1 << 12 | registers | 1)],
            [(0x71, result << 20 | rng.choice((0, 1, 2, 4, 8, 10)) << 16 | rng.getrandbits(16))],
            [(0x7B, c << 8 | 2 * rng.randrange(4))],
            [(0x87, 0), (0x7B, c << 8), (0x8B, 0), (0x7C, 0x301), (0x88, 0)],
            [(0x8A, 0x300A), (0x71, rng.getrandbits(16)), (0x91, rng.randint(11, 14) << 4)],
        ]
        for instruction in rng.choice(choices):
            self.emit(*instruction)

    def unpack(self):
        rng = self.rng
        source, result = rng.choice([(BF16, BF16), (FP32, TF32), (FP32, BF16), (BFP8, BFP8)])
        self.wide = int(result == TF32)
        self.emit(0x43, 1 | rng.randrange(2) << 2)
        tilize = 0x200 | rng.choice((8, 16)) << 16 if source != BFP8 and rng.randrange(2) else 0
        self.config(41, 50, 0x100)
        self.config(44, 56, 128 * (4 >> (result & 3)) << self.pick(12, 16))
        self.fill(0, source, result, tilize, count=rng.choice((16, 64, 128)), valid=False)
        for step in range(4):
            self.emit(
                0x42,
                (1 << 6 | rng.randrange(2) << 2 | rng.randrange(2)) << 15 | 0x81 | (step == 3) << 6,
            )
        self.formats(result, result, keep_denormals=1)
        for row in range(0, 64, 8):
            self.emit(0x12, row << 17 | 0x2000 | row)
        self.pack_dst()

    def pack(self):
        rng = self.rng
        self.fill_dst()
        narrow = [
            (BF16, FP32),
            (BF16, BF16),
            (BF16, BFP8),
            (BFP8, FP32),
            (BFP8, BF16),
            (BFP8, BFP8),
        ]
        wide = [(FP32, FP32), (FP32, BFP8), (BF16, BF16), (BFP8, BFP8)]
        for inner, outer in wide if self.wide else narrow:
            relu = rng.choice((0, 0, 1, 2, 3)) << 2 | 0x3F80 << 6
            accumulate = outer != BFP8 and rng.randrange(2)
            edges = rng.choice((0, 0, rng.getrandbits(32) & 0x55555555))
            self.pack_dst(inner, outer, relu, accumulate, edges, self.pick(rng.randrange(2), 0))

    def counters(self):
        """Counters, clears and scalar registers, seen through the rows that they then move."""
        rng, self.wide = self.rng, 0
        self.fill_dst()
        for mode in range(8):
            self.setting(7 + 2 * mode, 12 + mode, rng.choice((0, 0x80, 0xC0, 0x8000, 0x4000)))
            self.setting(
                23 + mode, 28 + mode, rng.choice((0, 0x400, 0x800, 0x1000)) | 8 * (mode & 1)
            )
            self.setting(48 + mode, 47 + mode, self.pick(rng.randrange(2), 0))
        self.config(41, 50, 0x100)
        self.config(45, 57, 128)
        for _ in range(6):
            self.emit(0x51, 1 << 21 | 15)
            self.emit(0x54, 1 << 21 | 15)
            for opcode in rng.choices((0x51, 0x52, 0x53, 0x54, 0x55, 0x56), k=4):
                steps = rng.getrandbits(12) & (0o0101 if opcode > 0x53 else 0o1010)
                self.emit(
                    opcode,
                    1 << 21 | steps << 6 | (0 if opcode in (0x52, 0x55) else rng.randint(1, 15)),
                )
            self.emit(0x50, 1 << 21 | 3 << 18 | rng.randrange(2))
            self.fill(0, BF16, BF16, count=256)
            self.emit(0x11, rng.choice((10, 10, 10, 9)))
            for _ in range(2):
                self.emit(0x38, rng.randrange(2) << 20 | rng.choice((0, 8)) << 14)
                self.emit(
                    0x12,
                    0x2000 | rng.randrange(4) << self.pick(15, 14) | 8 * rng.randrange(3) << 17,
                )
            self.emit(0x37, 4 << 18 | 8 << 14 | 4 if rng.randrange(2) else 7)
            self.emit(0x36, 1 << 22)
        self.emit(0x10, 1 << 19 | rng.randrange(8))
        self.emit(0x10, 2 << 19 | 1)
        self.emit(0x51, 7 << 21 | 15)
        self.pack_dst()
        if self.blackhole:  # every other row, and then every sixteenth
            self.config(0, 220, 3)
            self.config(0, 69, (OUTPUT + 0x2000) // 16 - 1)
            self.emit(0x51, 4 << 21 | 0xA)
            for operands in 5 << 8, 10 << 8, 1 << 17 | 3 << 8, 1 << 17 | 1:
                self.emit(0x41, operands)
        self.emit(0xA0)
        self.config(64, 76, rng.getrandbits(16))
        self.emit(0xB3 + rng.randrange(2), rng.getrandbits(16) << 8 | self.pick(64, 76))
        self.emit(0xB1, 1 << 16 | self.pick(64, 76))
        self.emit(0x5A, 2 << 12 | 1 << 6)
        self.emit(0x58, 3 << 12 | 2 << 6 | 1)
        self.emit(0xA1)
        self.code += [*bare.load(0xFFE80004), *bare.load(0xFFE0000C), *bare.save(OUTPUT + 0x7000)]

    def expanders(self):
        """Register 0 becomes a hash of the instructions that MOP and REPLAY gave, in order."""
        rng, self.wide = self.rng, 1

        def step():
            return rng.choice((0x79000005 | rng.getrandbits(12) << 12, 0x79000004, 0x80000000))

        def slot():
            replay = 0x04000000 | rng.randrange(32) << 14 | rng.randint(1, 3) << 4
            return rng.choice((step(), step(), replay, 0x02000000))

        self.emit(0x71)
        self.emit(0x04, rng.randrange(32) << 14 | 32 << 4 | rng.choice((1, 3)))
        self.code += bare.tensix(*(step() for _ in range(32)))
        for address in range(0, 32, 2):
            nested, counts = rng.randrange(2), [rng.randint(1, 3), rng.randint(1, 3)]
            for index, word in enumerate(counts + [slot() for _ in range(7)]):
                self.code += bare.store(0xFFB80000 + 4 * index, word)
            self.emit(0x03, rng.getrandbits(16))
            self.emit(0x01, 1 << 23 if nested else rng.randrange(20) << 16 | rng.getrandbits(16))
            self.emit(0x72, 4 << 16 | address)
        self.pack_dst()


def run_stream(backend, chip, kind, seed, tile):
    """What the stream leaves in L1. Use each tile once: ttsim keeps its state across a reset."""
    stream = Stream(chip.family == "blackhole", kind, seed)
    halves = (stream.floats >> 16).astype(np.uint16)
    backend.write(tile, INPUT, stream.floats.tobytes() + halves.tobytes() * 2)
    backend.write(tile, OUTPUT, (halves[::-1] if seed & 1 else stream.floats[::-1]).tobytes())
    bare.run(backend, tile, trisc0=[*stream.code, *bare.load(0xFFE80004), *bare.finish()])
    backend.write(tile, bare.RESET, bare.words(bare.ALL_HELD))
    return backend.read(tile, OUTPUT, OUTPUT_BYTES)


def digest_streams(backend, chip, kind, seeds):
    tiles = (bare.worker(chip, x, y) for y in range(10) for x in range(8))
    results = (run_stream(backend, chip, kind, seed, next(tiles)) for seed in seeds)
    return [hashlib.sha256(result).hexdigest()[:12] for result in results]
