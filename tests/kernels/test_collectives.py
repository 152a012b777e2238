"""`all_gather`, `reduce_scatter` and `all_reduce` against NumPy, on meshes of each size."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import ttc
from support.backends import HAS_TTSIM
from support.blocks import ONE_CHIP, over_chips
from support.launching import raises
from support.recorded import MESHES, digest_collectives, recorded
from ttc import ROW_MAJOR, TILED, bf16, bfp4, bfp8, fp32, i32, ops, u16, u32
from ttc.kernels.all_gather import all_gather
from ttc.kernels.all_reduce import all_reduce
from ttc.kernels.reduce_scatter import reduce_scatter

ROUNDING = {bf16: 2**-7, fp32: 2**-23}  # of one addition, as a part of its operands' magnitudes


@pytest.fixture(autouse=True)
def quick_ttsim(monkeypatch):
    """Reaching Wormholes through their base firmware takes minutes."""
    monkeypatch.setenv("TTSIM_ETH_FW_ROUTING", "0")


def fill(tensor, random):
    """Give each chip other whole numbers, so small that even a sum of eight is exact in bf16."""
    arrays = random.integers(-30, 30, (len(tensor.device.devices), *tensor.shape))
    for chip, array in enumerate(arrays):
        tensor.write(array, chip=chip)
    return arrays


def on_each_chip(tensor):
    return np.array([tensor.numpy(chip=chip) for chip in range(len(tensor.device.devices))])


def check_gathered(out, arrays, axis):
    np.testing.assert_array_equal(on_each_chip(out), [np.concatenate(arrays, axis)] * len(arrays))


def check_scattered(out, arrays, axis):
    np.testing.assert_array_equal(on_each_chip(out), np.split(arrays.sum(0), len(arrays), axis))


def check_reduced(out, arrays):
    np.testing.assert_array_equal(on_each_chip(out), [arrays.sum(0)] * len(arrays))


def directly(mesh, work):
    return work()


def queued(mesh, work):
    with mesh.queue(1):
        return work()


def replayed(mesh, work):
    with mesh.capture() as trace:
        results = work()
    trace.replay()
    return results


@pytest.mark.parametrize(("arch", "chips"), MESHES)
def test_each_is_right_however_launched_with_ttsims_bits(
    open_mesh, monkeypatch, arch, chips, backend
):
    if chips == 2:  # this is the test that keeps Wormhole's base firmware running
        monkeypatch.delenv("TTSIM_ETH_FW_ROUTING")
    mesh, random = open_mesh(arch, chips, backend), np.random.default_rng(chips)
    part, whole, ragged = (mesh.empty(s) for s in [(40, 32), (5, 32 * chips), (70, 65)])

    def work():
        return ops.all_gather(part), ops.reduce_scatter(whole), ops.all_reduce(ragged)

    for launch in directly, queued, replayed:
        parts, wholes, terms = (fill(x, random) for x in (part, whole, ragged))
        gathered, scattered, reduced = launch(mesh, work)
        check_gathered(gathered, parts, -1)
        check_scattered(scattered, wholes, -1)
        check_reduced(reduced, terms)
    assert digest_collectives(mesh) == recorded(arch, f"{chips} chips")


@ONE_CHIP
@pytest.mark.parametrize("format", [fp32, bf16, i32, bfp8])
def test_every_axis_of_a_ragged_tensor(open_mesh, arch, backend, format):
    """A kernel sees these five axes as four. Parts come in runs of 1 to 24 tiles."""
    mesh, random = open_mesh(arch, 2, backend), np.random.default_rng(0)
    for axis, shape in enumerate([(3, 2, 2, 7, 33)] * 3 + [(2, 1, 3, 32, 33), (2, 1, 3, 40, 32)]):
        part = mesh.empty(shape, format)
        arrays = fill(part, random)
        whole = ops.all_gather(part, axis)
        check_gathered(whole, arrays, axis)
        if format != bfp8:
            arrays = fill(whole, random)
            check_scattered(ops.reduce_scatter(whole, axis - 5), arrays, axis)


@ONE_CHIP
@pytest.mark.parametrize(
    ("shape", "axis", "format", "layout"),
    [
        ((2, 3, 101), -1, bf16, TILED),
        ((1, 300), 0, bf16, TILED),
        ((1,), 0, i32, TILED),
        ((2, 35, 7), 1, i32, TILED),
        ((3, 301), 1, fp32, ROW_MAJOR),
        ((2, 3, 40), 0, bf16, ROW_MAJOR),
    ],
)
def test_parts_that_share_tiles_or_are_row_major(
    open_mesh, arch, backend, shape, axis, format, layout
):
    mesh = open_mesh(arch, 3 if backend == "sim" else 2, backend)
    part, random = mesh.empty(shape, format, layout=layout), np.random.default_rng(0)
    arrays = fill(part, random)
    whole = ops.all_gather(part, axis, grid=(2, 1))
    check_gathered(whole, arrays, axis)
    check_reduced(ops.all_reduce(part, grid=(2, 1)), arrays)
    arrays = fill(whole, random)
    check_scattered(ops.reduce_scatter(whole, axis, out=part, grid=(2, 1)), arrays, axis)


@ONE_CHIP
@pytest.mark.parametrize(("format", "axis"), [(bfp8, 0), (bfp4, 1), (u16, 1), (u32, 1)])
def test_a_gather_changes_no_number(open_mesh, arch, backend, format, axis):
    values = np.random.default_rng(0).integers(0, 2**32 if format is u32 else 2**16, (6, 96))
    x = open_mesh(arch, 2, backend).tensor(values, format, split=axis)
    np.testing.assert_array_equal(ops.all_gather(x, axis, grid=(2, 1)).numpy(), x.numpy())


@pytest.mark.parametrize(("arch", "chips"), [("wormhole", 3), ("blackhole", 4)])
def test_parts_that_are_longer_than_the_channel(open_mesh, arch, chips):
    """So senders wait for credits, and blocks straddle runs. The seed makes some chips late."""
    mesh, random = open_mesh(arch, chips, seed=chips), np.random.default_rng(0)
    part = mesh.empty((3 * 32, 59 * 32))
    arrays = fill(part, random)
    whole = ops.all_gather(part)
    check_gathered(whole, arrays, -1)
    arrays = fill(whole, random)
    check_scattered(ops.reduce_scatter(whole), arrays, -1)
    check_reduced(ops.all_reduce(whole), arrays)


@over_chips("placement", [{"memory": "l1"}, {"shard": "block", "grid": (2, 2)}])
def test_tensors_in_l1(open_mesh, arch, backend, placement):
    x = open_mesh(arch, 2, backend).empty((70, 192), **placement)
    arrays = fill(x, np.random.default_rng(0))
    check_gathered(ops.all_gather(x), arrays, -1)
    check_scattered(ops.reduce_scatter(x), arrays, -1)
    check_reduced(ops.all_reduce(x), arrays)


@pytest.mark.parametrize("format", [bf16, fp32])
def test_sums_keep_their_bound_and_every_chip_gets_the_same_bits(open_mesh, format):
    mesh, random = open_mesh("blackhole", 4), np.random.default_rng(0)
    values = random.normal(size=(4, 70, 128)) * 2.0 ** random.integers(-6, 6, (4, 70, 128))
    x = mesh.tensor(values, format, split=0)
    terms = x.numpy().astype(np.float64)
    bound = 3 * ROUNDING[format] * np.abs(terms).sum(0)
    reduced = on_each_chip(ops.all_reduce(x))
    assert len({each.tobytes() for each in reduced}) == 1
    for sums in reduced[0], ops.reduce_scatter(x).numpy():
        assert (np.abs(sums - terms.sum(0)) <= bound).all()


def test_sums_of_integers_wrap(open_mesh):
    terms = np.random.default_rng(0).integers(-(2**31), 2**31, (2, 50), np.int32)
    sums = ops.all_reduce(open_mesh("blackhole").tensor(terms, split=0))
    np.testing.assert_array_equal(sums.numpy(), terms[:1] + terms[1:])


@pytest.mark.parametrize(
    ("arch", "chips"), [("wormhole", 2), ("blackhole", 4)] if HAS_TTSIM else [("wormhole", 3)]
)
def test_a_trace_replays_200_times_with_chips_starting_in_any_order(
    open_mesh, arch, chips, backend
):
    mesh, random = open_mesh(arch, chips, backend, seed=1), np.random.default_rng(0)
    x, y = mesh.empty((32, 32 * chips), split=1), mesh.empty((32 * chips, 32 * chips), split=0)
    with mesh.capture() as trace:
        out = ops.all_gather(ops.add(ops.all_gather(x, 1), y), 0)
    for _ in range(200):
        a, b = (random.integers(-60, 60, (rows, 32 * chips)) for rows in (32, 32 * chips))
        x.write(a)
        y.write(b)
        trace.replay()
        np.testing.assert_array_equal(out.numpy(), np.tile(a, (chips, 1)) + b)  # on every chip


def test_other_ops_run_on_each_chips_piece(open_mesh):
    mesh, random = open_mesh(), np.random.default_rng(0)
    a, b = random.integers(-3, 3, (2, 64, 64))
    rows, columns = mesh.tensor(a, bf16, split=0), mesh.tensor(b, bf16, split=1)
    np.testing.assert_array_equal(ops.relu(ops.add(rows, rows)).numpy(), np.maximum(2 * a, 0))
    np.testing.assert_array_equal(ops.add(mesh.tensor(a[0], bf16), rows).numpy(), a[0] + a)
    np.testing.assert_array_equal(ops.matmul(mesh.tensor(a, bf16), columns).numpy(split=1), a @ b)
    for unknown in (
        ops.transpose(rows),
        ops.add(rows, mesh.tensor(np.tile(b[:32], 2), bf16, split=1)),
    ):
        with raises("E0851", "hold different values"):
            unknown.numpy()


@pytest.mark.parametrize("kernel", ["all_gather", "reduce_scatter", "all_reduce"])
def test_the_two_ethernet_threads_take_a_quarter_of_one_cores_text(kernel):
    result = ttc.build(f"ttc.kernels.{kernel}", arch="wormhole", profile="all", sweep=True)
    for variant in result.variants:
        assert all(zone.on for zone in variant.zones)
        assert variant.cores["erisc_tx"].text + variant.cores["erisc_rx"].text <= 17312 // 4


def test_what_an_op_cannot_do_is_refused_at_the_callers_line(open_mesh, open_device):
    mesh = open_mesh()
    x, odd = mesh.empty((40, 96)), mesh.empty((3, 32, 32))
    for code, said, call in [
        ("E1200", "not on a mesh", lambda: ops.all_reduce(open_device().empty((32, 32)))),
        ("E1200", "not on a mesh", lambda: ops.all_gather(mesh.devices[0].empty((32, 32)))),
        ("E1200", "without rounding", lambda: ops.all_gather(mesh.empty((4, 20), bfp8))),
        ("E1200", "does not cut into 2", lambda: ops.reduce_scatter(odd, 0)),
        ("E1200", "has no axis 2", lambda: ops.all_gather(x, 2)),
        ("E1200", "has no axis True", lambda: ops.all_gather(x, True)),
        ("E1200", "the result is 40x192", lambda: ops.all_gather(x, out=x)),
        ("E1201", "FORMAT=bfp8", lambda: ops.all_reduce(mesh.empty((32, 32), bfp8))),
    ]:
        with raises(code, said, "test_collectives.py"):
            call()


def test_a_kernel_checks_its_tensors_before_it_writes(open_mesh):
    mesh = open_mesh()
    x, wide, ragged, twice = (mesh.empty((32, columns)) for columns in (32, 64, 20, 40))
    arrays = fill(x, np.random.default_rng(0))
    for said, call in [
        ("needs the length 64 on axis -1", lambda: all_gather(x, twice)),
        ("needs the length 64 on axis -2", lambda: all_gather(x, wide, -2)),
        ("a part of 20 is not whole tiles", lambda: all_gather(ragged, twice)),
        ("-1 to -4, and is not 1", lambda: all_gather(x, wide, 1)),
        ("folded must be 1", lambda: all_gather(x, wide, -1, 2)),
        ("needs the length 64 on axis -1", lambda: reduce_scatter(twice, x)),
        ("the grid must be (1, 1)", lambda: reduce_scatter[2, 1](wide, x)),
        ("one shape", lambda: all_reduce(wide, x)),
        ("a tensor of its own", lambda: all_reduce(x, x)),
    ]:
        with raises("E0830", said):
            call()
    assert not wide.numpy().any() and not twice.numpy().any()
    check_reduced(ops.all_reduce(x), arrays)


def test_the_tensor_parallel_mlp_is_right_and_profiled_on_every_chip(backend):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/tensor_parallel_mlp.py"))
    records = example["main"]("wormhole", backend)
    sums = [(op.replay, op.device.id) for op in records if op.call.kernel == "all_reduce"]
    assert sorted(sums) == [(replay, chip) for replay in (1, 2, 3) for chip in (0, 1)]
