"""The `umd` back end on a stand-in for the driver, whose card is the built-in simulator."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import ttc
from support.launching import raises
from ttc import CB, Tensor, i32, metal
from ttc.abi.archs import ARCHS
from ttc.runtime.backends.sim import SimBackend


class Card:
    """A chip that lacks its last rows of Wormhole, or its last columns of Blackhole."""

    def __init__(self, arch, tensix=0, dram=0, translates=True):
        self.chip, noc = SimBackend(ARCHS[arch].chip, 0), ARCHS[arch].chip.noc
        name = "BLACKHOLE" if arch == "blackhole" else "WORMHOLE_B0"
        masks = SimpleNamespace(tensix_harvesting_mask=tensix, dram_harvesting_mask=dram)
        info = SimpleNamespace(harvesting_masks=masks, noc_translation_enabled=translates)
        self.get_arch, self.get_chip_info = lambda: SimpleNamespace(name=name), lambda: info
        axis = int(arch != "blackhole")
        first_lost = noc.workers[axis] - tensix.bit_count()
        self.lost = {noc.worker(*at) for at in np.ndindex(noc.workers) if at[axis] >= first_lost}
        self.unconfirmed = None

    def init_tt_device(self):
        pass

    def noc_read(self, x, y, address, size):
        assert (x, y) not in self.lost
        if self.unconfirmed == (x, y):
            self.unconfirmed = None
        else:
            self.chip.advance(4096)
        return self.chip.read((x, y), address, size)

    def noc_write(self, x, y, address, data):
        assert (x, y) not in self.lost
        assert self.unconfirmed is None, "on a card, this write could pass the last"
        self.unconfirmed = x, y
        self.chip.write((x, y), address, data)


@pytest.fixture
def open_card(monkeypatch):
    def open_card(arch, **facts):
        driver = SimpleNamespace(
            PCIDevice=SimpleNamespace(enumerate_devices=lambda: [0]),
            TTDevice=SimpleNamespace(create=lambda _: Card(arch, **facts)),
        )
        monkeypatch.delenv("TT_METAL_SIMULATOR", raising=False)
        monkeypatch.setitem(sys.modules, "tt_umd", driver)
        return ttc.open_device(arch, backend="umd")

    return open_card


@ttc.kernel
def gather(spread: Tensor[i32], out: Tensor[i32]):
    cb = CB(i32)

    @ttc.reader
    def copy():
        pages = metal.InterleavedAddrGen(spread.address, spread.page_bytes, dram=False)
        for i in range(out.tiles):
            metal.noc_async_read_page(i, pages, metal.get_write_ptr(cb))
            ttc.write(cb.back(), out, i)


@pytest.mark.parametrize(
    ("arch", "mask", "grid"),
    [("wormhole", 0b100, (8, 8)), ("wormhole", 0b1001, (8, 7)), ("blackhole", 0b101, (11, 10))],
)
def test_tensors_launches_and_queues_keep_off_harvested_cores(open_card, arch, mask, grid):
    values = np.arange(32 * 32 * 131).reshape(32, -1)
    with open_card(arch, tensix=mask) as device:
        assert device.grid == grid
        spread, out = device.tensor(values, memory="l1"), device.empty(values.shape, i32)
        device.queue(0).launch(gather, spread, out)
        np.testing.assert_array_equal(out.numpy(), values)
        with raises("E0823", "to {}x{}".format(*grid)):
            gather[grid[0] + 1, grid[1]](spread, out)


@pytest.mark.parametrize(
    ("facts", "words"), [({"dram": 0b100}, "DRAM bank"), ({"translates": False}, "translate")]
)
def test_a_card_that_kernels_could_not_address_is_refused(open_card, facts, words):
    with raises("E0801", words):
        open_card("blackhole", **facts)
