"""ttsim's multi-chip builds as back ends, and the Wormholes in them that are not on PCI."""

import random
import struct
from contextlib import ExitStack

import pytest

from support.backends import needs_ttsim
from support.launching import raises
from ttc.chips.chip import CHIPS, SOFT_RESET
from ttc.chips.ethernet import ETHERNET
from ttc.runtime.backends.ttsim import TtsimMesh, find_library
from ttc.runtime.discovery import find_links, find_ring

WORMHOLE = CHIPS["wormhole"]
WORKER = WORMHOLE.noc.worker(0, 0)
SPIN = struct.pack("<I", 0x0000006F)  # j .


@pytest.fixture
def open_chips(monkeypatch):
    monkeypatch.delenv("TTSIM_ETH_FW_ROUTING", raising=False)
    with ExitStack() as meshes:

        def opener(arch="wormhole", count=2, base_firmware=True):
            if not base_firmware:
                monkeypatch.setenv("TTSIM_ETH_FW_ROUTING", "0")
            chips = TtsimMesh(CHIPS[arch], count).chips
            meshes.callback(chips[0].close)
            return chips

        yield opener


@needs_ttsim
@pytest.mark.parametrize("base_firmware", [True, False])
@pytest.mark.parametrize(
    ("arch", "count"), [("wormhole", 2), ("wormhole", 8), ("blackhole", 2), ("blackhole", 4)]
)
def test_every_chip_has_its_own_memory_and_a_place_in_the_ring(
    open_chips, arch, count, base_firmware
):
    chips, noc, generator = (
        open_chips(arch, count, base_firmware),
        CHIPS[arch].noc,
        random.Random(0),
    )
    assert {stop.backend for stop in find_ring(CHIPS[arch], chips)} == set(chips)
    places = [(chip, node) for chip in chips for node in (noc.worker(1, 1), noc.dram[0][0])]
    expected = {place: bytearray(4096) for place in places}
    for chip, node in places * 3:
        start, data = generator.randrange(64), generator.randbytes(generator.choice([1, 6, 2500]))
        chip.write(node, 0x20000 + start, data)
        expected[chip, node][start : start + len(data)] = data
    for (chip, node), data in expected.items():
        assert chip.read(node, 0x20003, 4093) == data[3:]


def stop_ttsim(chip):
    """Start a RISC on zeros, which are no instruction."""
    chip.write(WORKER, 0x1000, b"last")
    chip.write(WORKER, SOFT_RESET, struct.pack("<I", 0x47000))
    with raises("E0802", "ttsim stopped at clock"):
        chip.advance(100)


@needs_ttsim
def test_after_a_stop_a_chip_off_pci_is_read_only_without_the_base_firmware(open_chips):
    near, far = open_chips()
    near.write(WORKER, 0x1000, b"kept")
    stop_ttsim(far)
    assert near.read(WORKER, 0x1000, 4) == b"kept"
    with raises("E0827", "TTSIM_ETH_FW_ROUTING=0"):
        far.read(WORKER, 0x1000, 4)

    near, far = open_chips(base_firmware=False)
    far.write(WORKER, 0x2000, b"kept")
    far.advance(10)
    stop_ttsim(far)
    assert far.read(WORKER, 0x2000, 4) == b"kept"


@needs_ttsim
def test_a_far_chip_is_still_reached_after_the_first_access_has_failed(open_chips):
    _, far = open_chips(base_firmware=False)
    far.write(WORKER, 0x7000000, bytes(4))
    with raises("E0802", "clock 0"):
        far.advance(1)
    assert far.read(WORKER, 0x1000, 4) == bytes(4)


@needs_ttsim
def test_code_that_does_not_yield_on_the_hosts_link_cuts_the_far_chip_off(open_chips):
    near, far = open_chips()
    gateway, risc = find_links(WORMHOLE, near)[0].node, ETHERNET["wormhole"].risc
    near.write(gateway, risc.entry, SPIN)
    near.write(gateway, risc.run_word, struct.pack("<I", 1))
    with raises("E0827", "stopped answering", "no longer yields"):
        far.read(WORKER, 0, 4)
    assert near.read(gateway, risc.entry, 4) == SPIN


def test_a_build_is_found_beside_any_other(monkeypatch, tmp_path):
    for name in "libttsim_wh.so", "libttsim_wh_x2.so", "libttsim_bh_x4.so", "own.so":
        (tmp_path / name).touch()
    for given in "", "libttsim_wh.so", "libttsim_bh_x4.so", "own.so":
        monkeypatch.setenv("TT_METAL_SIMULATOR", str(tmp_path / given))
        assert find_library(WORMHOLE, 2) == tmp_path / "libttsim_wh_x2.so"
    assert find_library(WORMHOLE, 8) == tmp_path / "own.so"
    monkeypatch.setenv("TT_METAL_SIMULATOR", str(tmp_path / "libttsim_bh_x4.so"))
    assert find_library(WORMHOLE) == tmp_path / "libttsim_wh.so"
    with raises("E0801", "no ttsim library", "libttsim_wh_x8.so"):
        find_library(WORMHOLE, 8)
    with raises("E0801", "no build of 4", "ask for 2 or 8 chips"):
        find_library(WORMHOLE, 4)


@needs_ttsim
def test_a_build_of_another_size_is_refused(monkeypatch, tmp_path):
    (tmp_path / "libttsim.so").symlink_to(find_library(WORMHOLE, 2))
    monkeypatch.setenv("TT_METAL_SIMULATOR", str(tmp_path / "libttsim.so"))
    with raises("E0801", "does not simulate 8 chips, but 2"):
        TtsimMesh(WORMHOLE, 8)
