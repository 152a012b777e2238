"""The firmware fits, and runs kernel after kernel, on our simulator and on other people's."""

import struct

import numpy as np
import pytest

import ttc
from support.launching import copy, raises, whole_numbers
from ttc import CB, Tensor, i32
from ttc.abi.archs import ARCHS
from ttc.abi.native import mailbox
from ttc.chips import riscv
from ttc.chips.chip import RISCS
from ttc.kernels.add import add
from ttc.link.reader import read_executable
from ttc.pipeline.builder import Builder

EVERY_BACKEND = pytest.mark.parametrize("backend", ["sim", "ttsim", "wolfpine"])
SQUARES = (0, 1, 4, 9, 16, 25, 36, 49)


@pytest.mark.parametrize("arch", ARCHS)
def test_all_six_firmwares_fit_tt_metals_limits(arch):
    (variant,) = ttc.build("ttc.kernels.add", arch=arch).variants
    limits = {limit.name: limit for limit in variant.limits}
    for core in RISCS:
        limit = limits[f"{core}.firmware"]
        assert 0 < limit.used <= limit.limit == ARCHS[arch].riscs[core].firmware.size


def test_only_blackholes_triscs_leave_rv32im_and_only_to_stop_fusing(arch):
    for core, firmware in Builder.shared().firmware(arch).items():
        code = (part.data for part in read_executable(firmware.binary).segments if part.executable)
        words = [word for data in code for (word,) in struct.iter_unpack("<I", data)]
        others = [word for word in words if not (riscv.is_tensix(word) or riscv.decode(word))]
        sets_cfg0 = [0x7C0 << 20 | riscv.T0 << 15 | 0x2073]
        assert others == (sets_cfg0 if arch == "blackhole" and "trisc" in core else [])


@pytest.mark.parametrize(
    ("kernel", "arch", "most"), [("add", "wormhole", 2640), ("tilize", "blackhole", 2486)]
)
def test_kernels_take_a_part_of_tt_metals_bytes(kernel, arch, most):
    """Half for add, and 0.6 for tilize."""
    (variant,) = ttc.build(f"ttc.kernels.{kernel}", arch=arch).variants
    assert sum(image.text + image.data for image in variant.cores.values()) <= most


@ttc.kernel
def variables(out: Tensor[i32], n: int):
    cb = CB(i32, depth=1)

    @ttc.writer
    def save():
        counts = ttc.array(int, 8)
        counts[n] += SQUARES[n]
        with cb.reserve() as block:
            for i in range(8):
                block.set_item(i, counts[i])
            ttc.write(block, out, 0)


@EVERY_BACKEND
def test_each_launch_gets_its_data_and_zeroed_variables_with_no_reset(device):
    out, values = device.empty((32, 32), i32), whole_numbers((32, 64))
    source, copied = device.tensor(values, ttc.bf16), device.empty(values.shape)
    for n in 3, 3, 5:
        variables(out, n)
        assert out.numpy()[0, :8].tolist() == [n * n * (i == n) for i in range(8)]
    copy(source, copied)
    variables(out, 7)
    np.testing.assert_array_equal(copied.numpy(), values)
    assert out.numpy()[0, 7] == 49


@ttc.kernel
def nested_zones(out: Tensor[i32], laps: int):
    cb = CB(i32, depth=1)

    @ttc.writer
    def save():
        with ttc.zone("whole"), cb.reserve() as block:
            for lap in range(laps):
                with ttc.zone("lap"):
                    block.set_item(0, lap)
                    with ttc.zone("step"):
                        block.set_item(1, lap)
            ttc.write(block, out, 0)


@EVERY_BACKEND
@pytest.mark.parametrize("laps", [63, 70])
def test_a_full_zone_buffer_counts_what_it_drops_and_closes_what_it_opened(device, laps):
    out = device.empty((32, 32), i32)
    with ttc.profile("all") as ops:
        nested_zones(out, laps)
    (run,) = ops[0].cores[0].riscs
    lap = [("lap", True), ("step", True), ("step", False), ("lap", False)]
    assert [(m.zone, m.begins) for m in run.marks] == [("whole", True), *lap * 63, ("whole", False)]
    assert run.zones_lost == 2 * (laps - 63)
    cycles = [run.start, *(mark.cycle for mark in run.marks), run.end]
    assert cycles == sorted(set(cycles))
    assert out.numpy()[0, 1] == laps - 1


@ttc.kernel
def never_answered():
    @ttc.reader
    def load():
        ttc.Ptr[int](mailbox.NOC_STATE + mailbox.READS_ISSUED)[0] += 1


@pytest.mark.parametrize("queued", [False, True])
def test_a_transfer_left_in_flight_is_reported_though_launches_follow(open_device, backend, queued):
    device = open_device("wormhole", backend, timeout=20)
    out = device.empty((32, 32), i32)
    with raises("E0831", "in flight"):
        launcher = device.queue() if queued else device
        launcher.launch(never_answered)
        launcher.launch(variables, out, 1)
        device.synchronize()


def test_wormhole_2024_runs_kernels_that_follow_their_firmware(open_device, backend):
    from ttc.kernels.add import add

    device = open_device("wormhole-2024", backend)
    values, out = whole_numbers((64, 96)), device.empty((64, 96))
    add(device.tensor(values, ttc.bf16), device.tensor(values, ttc.bf16), out)
    np.testing.assert_array_equal(out.numpy(), 2 * values)


def test_blackhole_is_left_with_the_implied_formats_that_tt_metal_counts_on(open_device):
    device = open_device("blackhole")
    tensor = device.tensor(np.ones((32, 32)))
    add[1, 1](tensor, tensor, tensor)
    math = device._host.machine.backend._machine.chip.cores[0].tensix.threads[1]
    assert math.done_at and (math.config.explicit_a, math.config.explicit_b) == (0, 0)
