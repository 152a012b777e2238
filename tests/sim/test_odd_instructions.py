"""Tensix words and settings that no kernel of the library uses."""

import random
from contextlib import closing

import pytest

import ttc
from support import bare
from support.launching import raises
from support.tensix_programs import BF16, KINDS, OUTPUT, Stream
from ttc.abi.archs import ARCHS
from ttc.chips.chip import WORMHOLE
from ttc.runtime.backends.sim import SimBackend
from ttc.runtime.backends.ttsim import Ttsim

END = [*bare.load(0xFFE80004), *bare.finish()]


class Written(Stream):
    """A stream that starts empty, with a 32-bit Dst."""

    def __init__(self, chip):
        super().__init__(chip.family == "blackhole", "begin", 0)

    def begin(self):
        self.wide = 1


def test_sfpsetman_takes_its_immediate_in_mode_1(arch, backend):
    chip = ARCHS[arch].chip
    stream, node = Written(chip), bare.worker(chip)
    stream.emit(0x71, 0x4070)  # 3.75
    stream.emit(0x83, 1)
    stream.emit(0x72, 4 << 16)
    stream.pack_dst()
    with closing({"sim": SimBackend, "ttsim": Ttsim}[backend](chip)) as simulator:
        bare.run(simulator, node, trisc0=stream.code + END)
        assert simulator.read(node, OUTPUT, 4) == bare.words(0x40000000)


@pytest.mark.parametrize(
    ("code", "text", "word", "value"),
    [
        ("E0901", "packer's stride", 9, 2),
        ("E0901", "at a rate", 60, 0x30 | BF16),
        ("E0902", "unpacker's stride", 45, 1),
        ("E0902", "compression", 58, 0),
        ("E0902", "configuration word", 58, 1 << 22 | 1),
    ],
)
def test_a_setting_is_refused_and_not_ignored(code, text, word, value):
    stream = Written(WORMHOLE)
    stream.fill(0, BF16, BF16)
    stream.pack_dst()
    stream.config(word, word, value)
    stream.emit(0x42, 0x81)
    stream.emit(0x41, 0x101)
    with raises(code, text):
        bare.run(SimBackend(WORMHOLE), bare.worker(WORMHOLE), trisc0=stream.code + END)


def test_a_damaged_program_gets_a_fault_that_names_its_cause(arch):
    chip, rng, faults = ARCHS[arch].chip, random.Random(0), set()
    simulator, node = SimBackend(chip), bare.worker(chip)
    for kind in KINDS:
        whole = Stream(chip.family == "blackhole", kind, 0).code
        for _ in range(100):
            code = list(whole)
            for _ in range(3):
                code[rng.randrange(len(code))] ^= 1 << rng.randrange(32)
            bare.start(simulator, node, trisc0=code + END)
            try:
                simulator.advance(20_000)
            except ttc.Error as error:
                faults.add(error.diagnostic.message.partition(" (")[0])
    assert len(faults) > 15
    assert not [fault for fault in faults if "this far out of range" in fault]
