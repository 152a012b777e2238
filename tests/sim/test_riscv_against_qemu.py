"""Random RV32IM programs must leave the same registers and memory as they do on QEMU."""

import random
import shutil
import struct
import subprocess

import pytest

from support import bare
from ttc.chips.chip import DATA_RAM, WORMHOLE
from ttc.runtime.backends.sim import SimBackend

CODE, DATA, RESULTS, DATA_WORDS = bare.STARTS["ncrisc"], 0x30000, 0x40000, 64
EDGES = (0, 1, 2, -1, -2, 31, 32, 0x7FFFFFFF, -0x80000000, 0xFFFF, 0x8000, 0x80)
BASE, CURSOR = 31, 30  # registers that the random instructions leave alone


def immediate_form(opcode, function, rd, rs1, immediate):
    return (immediate & 0xFFF) << 20 | rs1 << 15 | function << 12 | rd << 7 | opcode


def store_form(function, rs1, rs2, offset):
    return immediate_form(0x23, function, offset & 31, rs1, offset & ~31 | rs2)


def branch(function, rs1, rs2, offset):
    scattered = offset & 0x7FE | offset >> 11 & 1 | offset >> 1 & 0x800
    return store_form(function, rs1, rs2, scattered) | 0x40


def jal(rd, offset):
    scattered = offset >> 1 & 0x3FF | offset >> 1 & 0x400 | offset >> 9 & 0x800
    scattered = scattered & 0x800 | (scattered & 0x3FF) << 1 | scattered >> 10 & 1
    return scattered << 20 | offset & 0xFF000 | rd << 7 | 0x6F


def random_step(rng):
    rd, a, b = (rng.randrange(CURSOR) for _ in range(3))
    function, size = rng.randrange(8), rng.randrange(3)
    offset = rng.randrange(-128, 128) & -(1 << size)
    count = immediate_form(0x13, 0, rd, rd, 1)
    shift, alternate = rng.choice(((1, 0), (5, 0), (5, 0x400)))
    step = rng.choice(
        (
            bare.constant(rd, rng.choice(EDGES)),
            bare.constant(rd, rng.getrandbits(32)),
            [immediate_form(0x33, function, rd, a, b)],
            [immediate_form(0x33, function, rd, a, 32 | b)],
            [immediate_form(0x33, rng.choice((0, 5)), rd, a, 0x400 | b)],
            [immediate_form(0x13, rng.choice((0, 2, 3, 4, 6, 7)), rd, a, rng.getrandbits(12))],
            [immediate_form(0x13, shift, rd, a, alternate | rng.randrange(32))],
            [immediate_form(0x03, size | (function & 4 if size < 2 else 0), rd, BASE, offset)],
            [store_form(size, BASE, a, offset)],
            [rng.getrandbits(20) << 12 | rd << 7 | 0x17],
            [branch(rng.choice((0, 1, 4, 5, 6, 7)), a, b, 8), count],
            [jal(rd, 12), count, jal(0, 12), count, jal(a, -12)],
            [jal(0, 12), count, jal(0, 8), branch(rng.choice((0, 1, 4, 5, 6, 7)), a, b, -8)],
            [(a or 1) << 7 | 0x17, immediate_form(0x67, 0, rng.choice((a, rd)), a or 1, 13), count],
        )
    )
    return [*step, store_form(2, CURSOR, rd, 0), immediate_form(0x13, 0, CURSOR, CURSOR, 4)]


def random_program(seed, data, steps=1500):
    """Each step's result is logged at RESULTS, and then the data. Also gives the log's length."""
    rng = random.Random(seed)
    code = [*bare.constant(BASE, data + 128), *bare.constant(CURSOR, RESULTS)]
    for register in range(1, CURSOR):
        code += bare.constant(register, rng.getrandbits(32))
    for _ in range(steps):
        code += random_step(rng)
    for index in range(DATA_WORDS):
        code += immediate_form(3, 2, 1, BASE, 4 * index - 128), store_form(2, CURSOR, 1, 4 * index)
    return code, 4 * (steps + DATA_WORDS)


def run_on_qemu(folder, code, size):
    for arguments in {10: 1, 11: RESULTS, 12: size, 17: 64}, {10: 0, 17: 93}:  # write, then exit
        code = code + [word for pair in arguments.items() for word in bare.constant(*pair)] + [0x73]
    header = struct.pack("<2H5I6H", 2, 243, 1, CODE, 52, 0, 0, 52, 32, 1, 0, 0, 0)
    segment = struct.pack("<8I", 1, 0x1000, CODE, CODE, 4 * len(code), 0x40000, 7, 0x1000)
    path = folder / "program"
    start = b"\x7fELF\1\1\1".ljust(16, b"\0") + header + segment
    path.write_bytes(start.ljust(0x1000, b"\0") + bare.words(*code))
    path.chmod(0o700)
    return subprocess.run(["qemu-riscv32", path], capture_output=True, check=True).stdout


@pytest.mark.skipif(not shutil.which("qemu-riscv32"), reason="qemu-riscv32 is not installed")
@pytest.mark.parametrize("seed", range(12))
def test_a_random_program(tmp_path, seed):
    expected = run_on_qemu(tmp_path, *random_program(seed, DATA))
    code, size = random_program(seed, DATA_RAM if seed % 2 else DATA)
    backend, tile = SimBackend(WORMHOLE), bare.worker(WORMHOLE)
    bare.run(backend, tile, ncrisc=[*code, *bare.finish()])
    assert len(set(expected)) > 200
    assert backend.read(tile, RESULTS, size) == expected
