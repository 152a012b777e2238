"""Runs a kernel's scalar code on QEMU, an emulator that shares nothing with ttc.

The linked NCRISC binary is wrapped as a Linux program. QEMU knows no Tensix words or marks, so each
becomes a jump to a recorder, which logs its address.
"""

import shutil
import struct
import subprocess
import textwrap
from typing import NamedTuple

import pytest

from ttc.abi.archs import ARCHS
from ttc.chips.chip import DATA_RAM
from ttc.chips.instruction import pushed_form
from ttc.chips.riscv import encode, split
from ttc.link.reader import read_executable
from ttc.options.model import Options
from ttc.pipeline.builder import Builder
from ttc.pipeline.source import Target

QEMU = shutil.which("qemu-riscv32")
needs_qemu = pytest.mark.skipif(QEMU is None, reason="qemu-riscv32 is not installed")

LOW, START, RESULTS, LOG, HIGH = 0x8000, 0x8000, 0x60000, 0x61000, 0xA0000
ZERO, RA, SP, GP, TP, A0, A1, A2, A7 = 0, 1, 2, 3, 4, 10, 11, 12, 17
ECALL = 0x73
TRACED = 0x02000000  # a NOP's opcode; `trace` puts its own number below it

PRELUDE = f"""\
import math
import ttc
from ttc import Const, Ptr, i32, i64, u8, u16, u32, u64
from ttc.lang.intrinsics import forget, issue, require


@ttc.func(inline=True)
def trace(number):
    issue({TRACED} + number)


"""
HARNESS = """

@ttc.kernel
def harness({parameters}):
    @ttc.reader
    def run():
        results = f({arguments})
        results = results if isinstance(results, tuple) else (results,)
        Ptr[i64]({at})[0] = len(results)
        for position, result in enumerate(results):
            Ptr[i64]({at})[position + 1] = i64(result)
"""


class Outcome(NamedTuple):
    results: tuple[int, ...]  # as i64
    trace: tuple[int, ...]
    fault: tuple[str, int] | None  # the watcher's message, and the line in the program


class Compiled:
    """A program whose function `f` takes run-time scalars of these types."""

    def __init__(self, folder, program, types=(), **options):
        names = [f"p{position}" for position in range(len(types))]
        parameters = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
        harness = HARNESS.format(parameters=parameters, arguments=", ".join(names), at=RESULTS)
        self.folder = folder
        path = folder / "program.py"
        path.write_text(PRELUDE + textwrap.dedent(program).lstrip("\n") + harness)
        self.variant = Builder.shared().variant(Target(str(path)), Options(**options))
        self.executable = read_executable(self.variant.cores["ncrisc"].binary)

    def __call__(self, *arguments):
        memory, private, words = self._memory(arguments)
        path = self.folder / "program.elf"
        path.write_bytes(_linux_program([(LOW, memory), (DATA_RAM, private)]))
        path.chmod(0o755)
        output = subprocess.run([QEMU, path], capture_output=True, timeout=20, check=True).stdout
        (count,) = struct.unpack_from("<q", output)
        events = [words[address - 4] for (address,) in struct.iter_unpack("<I", output[0x1000:])]
        faults = [event for event in events if not isinstance(event, int)]
        return Outcome(
            struct.unpack_from(f"<{count}q", output, 8),
            tuple(event - TRACED for event in events if isinstance(event, int)),
            (faults[0].label, faults[0].line - PRELUDE.count("\n")) if faults else None,
        )

    def _memory(self, arguments):
        memory, private = bytearray(HIGH - LOW), bytearray(0x10000)

        def put(address, data):
            space, base = (private, DATA_RAM) if address >= DATA_RAM else (memory, LOW)
            space[address - base : address - base + len(data)] = data

        config = ARCHS[self.variant.arch].config.start
        for parameter, value in zip(self.variant.interface.parameters, arguments, strict=True):
            bits = value % (1 << 8 * parameter.size)
            put(config + parameter.offset, bits.to_bytes(parameter.size, "little"))
        code, recorder, last_words = _support_code(self.executable.entry)
        put(START, code)
        faults = {mark.address: mark for mark in self.executable.notes.marks}
        words = {}
        for segment in self.executable.segments:
            put(segment.address, segment.data)
            for at, (word,) in enumerate(
                struct.iter_unpack("<I", segment.data) if segment.executable else ()
            ):
                address = segment.address + 4 * at
                if word & 3 != 3 or address in faults:
                    words[address] = faults.get(address) or pushed_form(word)
                    target = last_words if address in faults else recorder
                    put(address, struct.pack("<I", encode("jal", TP, imm=target - address)))
        return memory, private, words


def _support_code(entry):
    """Start-up and exit, then the recorder. gp is the end of the log, as in the firmware."""

    def load(register, value):
        high, low = split(value)
        return [encode("lui", register, imm=high), encode("addi", register, register, imm=low)]

    record = [encode("sw", rs1=GP, rs2=TP), encode("addi", GP, GP, imm=4)]
    start = [*load(SP, DATA_RAM + 0x10000), *load(GP, LOG), *load(TP, entry)]
    start += [encode("jalr", RA, TP), encode("jal", ZERO, imm=12)]
    write = [*load(A0, 1), *load(A1, RESULTS), encode("sub", A2, GP, A1), *load(A7, 64), ECALL]
    finish = [*record, *write, *load(A0, 0), *load(A7, 93), ECALL]
    words = [*start, *finish, *record, encode("jalr", ZERO, TP)]
    recorder = START + 4 * (len(start) + len(finish))
    return struct.pack(f"<{len(words)}I", *words), recorder, START + 4 * len(start)


def _linux_program(segments):
    header = b"\x7fELF\x01\x01\x01" + bytes(9)
    header += struct.pack(
        "<HHIIIIIHHHHHH", 2, 243, 1, START, 52, 0, 0, 52, 32, len(segments), 0, 0, 0
    )
    offset = 0x1000
    for address, data in segments:
        header += struct.pack("<8I", 1, offset, address, address, len(data), len(data), 7, 0x1000)
        offset += len(data)
    return header.ljust(0x1000, b"\0") + b"".join(data for _, data in segments)
