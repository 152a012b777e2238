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

    def __init__(self, arch, tensix=0, dram=0, translates=True, mhz=None):
        self.chip, noc = SimBackend(ARCHS[arch].chip, 0), ARCHS[arch].chip.noc
        name = "BLACKHOLE" if arch == "blackhole" else "WORMHOLE_B0"
        masks = SimpleNamespace(tensix_harvesting_mask=tensix, dram_harvesting_mask=dram)
        info = SimpleNamespace(harvesting_masks=masks, noc_translation_enabled=translates)
        self.get_arch, self.get_chip_info = lambda: SimpleNamespace(name=name), lambda: info
        axis = int(arch != "blackhole")
        first_lost = noc.workers[axis] - tensix.bit_count()
        self.lost = {noc.worker(*at) for at in np.ndindex(noc.workers) if at[axis] >= first_lost}
        self.unconfirmed, self.error = None, None
        self.mhz, self.busy_mhz = 500, mhz or ARCHS[arch].chip.clock_mhz

    def arc_msg(self, msg_code, wait_for_done=True, args=(), timeout_ms=1000):
        self.mhz = {0x52: self.busy_mhz, 0x54: 500}[msg_code]
        return 0, 0, 0

    def get_firmware_info_provider(self):
        return SimpleNamespace(get_aiclk=lambda: self.mhz)

    def init_tt_device(self):
        pass

    def noc_read(self, x, y, address, size):
        if self.error:
            raise self.error
        assert (x, y) not in self.lost
        if self.unconfirmed == (x, y):
            self.unconfirmed = None
        else:
            self.chip.advance(4096)
        return self.chip.read((x, y), address, size)

    def noc_write(self, x, y, address, data):
        if self.error:
            raise self.error
        assert (x, y) not in self.lost
        assert self.unconfirmed is None, "on a card, this write could pass the last"
        self.unconfirmed = x, y
        self.chip.write((x, y), address, data)


class UmdBaseException(Exception):
    pass


class DeviceTimeoutError(UmdBaseException):
    pass


class SigbusError(Exception):
    pass


class Mutex:
    def __init__(self, held, *name):
        self.held, self.name = held, name

    def probe_lock(self, timeout_s=0):
        if self.name in self.held:
            return 0, 0
        self.held.add(self.name)
        return None

    def unlock(self):
        self.held.remove(self.name)


@pytest.fixture
def driver(monkeypatch):
    """With one card. `held` has the locks that any process has taken."""
    driver = SimpleNamespace(
        held=set(),
        cards=[],
        error=SimpleNamespace(
            UmdBaseException=UmdBaseException, DeviceTimeoutError=DeviceTimeoutError
        ),
        SigbusError=SigbusError,
        PCIDevice=SimpleNamespace(enumerate_devices=lambda: [3][: len(driver.cards)]),
        TTDevice=SimpleNamespace(create=lambda number: driver.cards[number - 3]),
        RobustMutex=lambda mutex_name: Mutex(driver.held, mutex_name),
        KmdMutex=lambda pci_device_num, lock_index: Mutex(driver.held, pci_device_num, lock_index),
    )
    monkeypatch.delenv("TT_METAL_SIMULATOR", raising=False)
    monkeypatch.setitem(sys.modules, "tt_umd", driver)
    return driver


@pytest.fixture
def open_card(driver):
    def open_card(arch, **facts):
        driver.cards[:] = [Card(arch, **facts)]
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


@pytest.mark.parametrize("mhz", [1000, 900])
def test_a_card_is_busy_while_open_and_times_are_at_its_clock(open_card, driver, mhz):
    with open_card("wormhole", mhz=mhz) as device, ttc.profile("kernel") as ops:
        assert driver.cards[0].mhz == mhz
        gather(device.empty((32, 32), i32, memory="l1"), device.empty((32, 32), i32))
    assert ops[0].device.clock_mhz == mhz
    assert driver.cards[0].mhz == 500


@pytest.mark.parametrize("half", [("CHIP_IN_USE_3_PCIe",), (3, 20)])
def test_a_card_has_one_user_at_a_time(open_card, driver, half):
    with open_card("wormhole"):
        assert half in driver.held
        with raises("E0801", "in use"):
            ttc.open_device(backend="umd")
    assert not driver.held
    driver.held.add(half)
    with raises("E0801", "in use"):
        ttc.open_device(backend="umd")
    assert driver.held == {half}


@pytest.mark.parametrize("kind", [UmdBaseException, DeviceTimeoutError, SigbusError, RuntimeError])
def test_the_drivers_errors_are_diagnostics(open_card, driver, monkeypatch, kind):
    with open_card("wormhole") as device:
        tensor = device.empty((32, 32), i32, memory="l1")
        driver.cards[0].error = kind("the NoC is hung\nbacktrace")
        with raises("E0827", "the NoC is hung", "tt-smi -r") as caught:
            gather(tensor, tensor)
        assert caught.value.status == 3 and "backtrace" not in str(caught.value)
    monkeypatch.setattr(Card, "init_tt_device", lambda card: card.noc_read(0, 0, 0, 4))
    with raises("E0801", "could not open the device: the NoC is hung"):
        ttc.open_device(backend="umd")
    assert not driver.held


def test_umd_without_a_card(driver):
    with raises("E0801", "tt-umd finds 0"):
        ttc.open_device(backend="umd")


def test_the_stand_in_has_the_drivers_own_interface():
    real = pytest.importorskip("tt_umd", reason="tt-umd is not installed")
    assert issubclass(real.error.DeviceTimeoutError, real.error.UmdBaseException)
    assert real.error.UmdBaseException.__bases__ == real.SigbusError.__bases__ == (Exception,)
    assert "args: collections.abc.Sequence[int]" in real.TTDevice.arc_msg.__doc__
    assert "(self, mutex_name: str)" in real.RobustMutex.__init__.__doc__
    assert "(self, pci_device_num: int, lock_index: int)" in real.KmdMutex.__init__.__doc__
    assert hasattr(real.FirmwareInfoProvider, "get_aiclk")
    for ours, theirs in (Card, real.TTDevice), (Mutex, real.RobustMutex), (Mutex, real.KmdMutex):
        assert all(hasattr(theirs, name) for name in vars(ours) if not name.startswith("_"))
