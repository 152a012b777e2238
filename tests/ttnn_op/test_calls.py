"""What a call with ttnn's tensors takes, and what it refuses by name before any launch."""

import os
import subprocess
import sys

import numpy as np
import pytest

ttnn = pytest.importorskip("ttnn")

import ttc
from support import stand_in
from support.object_kernels import broadcast, squared_difference
from support.ttnn_tensors import cores, get, put, sharded, whole_numbers
from ttc import CB, ROW_MAJOR, Const, Format, Tensor, bf16
from ttc.kernels.add import add
from ttc.metal import noc_async_write_barrier, noc_async_write_page


@ttc.kernel
def scale(
    x: Tensor,
    out: Tensor,
    factor: float,
    instead: Tensor | None = None,
    *,
    SHIFT: Const[int] = 0,
    DEPTH: Const[int] = 2,
):
    cb_x, cb_out = CB(bf16, depth=DEPTH), CB(bf16)

    @ttc.reader
    def load():
        with cb_x.reserve() as tile:
            if instead is None:
                ttc.read(x, 0, tile, noc=1)
            else:
                ttc.read(instead, 0, tile, noc=1)

    @ttc.compute
    def multiply():
        with cb_x.wait() as tile, cb_out.reserve() as result:
            result.store(tile * factor + SHIFT)

    @ttc.writer
    def save():
        with cb_out.wait() as result:
            ttc.write(result, out, 0, noc=0)


@ttc.kernel
def clear_rows(out: Tensor[bf16, ROW_MAJOR]):
    cb = CB(bf16, layout=ROW_MAJOR)

    @ttc.writer
    def save():
        cb.back().clear()
        for row in range(32):
            noc_async_write_page(row, out, cb.back().address)
        noc_async_write_barrier()


@pytest.mark.setup("ttsim-fast", "ttsim-watcher")
def test_scalars_keywords_and_constants_are_as_on_ttcs_own_runtime(device):
    x = whole_numbers(32, 32)
    a, b, out = put(device, x), put(device, x + 1), put(device, 0 * x)
    calls = [
        (lambda: scale(a, out, 2.0), 2 * x),
        (lambda: scale(a, out, 3), 3 * x),
        (lambda: scale(b, out, np.float32(-0.5)), (x + 1) / -2),
        (lambda: scale(factor=4.0, out=out, x=a), 4 * x),
        (lambda: scale(a, out, factor=2.0, SHIFT=1), 2 * x + 1),
        (lambda: scale(a, out, 2.0, b), 2 * x + 2),
        (lambda: scale(a, out, 2.0, instead=None), 2 * x),
        (lambda: scale(a, out, 2.0), 2 * x),
    ]
    for call, expected in calls:
        call()
        np.testing.assert_array_equal(get(out), expected)


def allocate(device, shape=(64, 64), dtype=ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, memory=None):
    return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, layout, device, memory)


@pytest.mark.setup("mock")
def test_a_tensor_that_ttc_cannot_serve_is_refused_by_name(device):
    good, two = allocate(device), cores((0, 0), (1, 0))
    gone = allocate(device)
    add(good, gone, good)
    ttnn.deallocate(gone)
    small_tiles = ttnn.Tensor(
        [0.0] * 4096, [64, 64], ttnn.bfloat16, ttnn.TILE_LAYOUT, device, ttnn.Tile([16, 32])
    )
    refused = {
        "is UINT8": allocate(device, dtype=ttnn.uint8),
        "given fp32 TILED": allocate(device, dtype=ttnn.float32),
        "given bf16 ROW_MAJOR": allocate(device, layout=ttnn.ROW_MAJOR_LAYOUT),
        "tiles of 16x32": small_tiles,
        "sharded in DRAM": allocate(
            device, memory=sharded("WIDTH", two, (64, 32), memory=ttnn.BufferType.DRAM)
        ),
        "in COL_MAJOR order": allocate(
            device, memory=sharded("BLOCK", cores((0, 0), (1, 1)), (32, 32), "COL_MAJOR")
        ),
        r"from \(0, 0\)": allocate(
            device, memory=sharded("HEIGHT", cores((1, 1), (2, 1)), (32, 64))
        ),
        "not on the device": put(None, np.zeros((64, 64))),
        "deallocated": gone,
        "not ndarray": np.zeros((64, 64)),
    }
    programs = device.num_program_cache_entries()
    for cause, tensor in refused.items():
        with pytest.raises(ttc.Error, match=cause) as raised:
            add(good, tensor, good)
        assert "`b` of `add`" in str(raised.value)
        assert raised.value.diagnostic.span.file == __file__
    assert device.num_program_cache_entries() == programs


@pytest.mark.setup("mock")
def test_a_call_that_is_wrong_is_refused_also_when_a_right_one_is_warm(device):
    x = allocate(device, (32, 32))
    scale(x, x, 1.0)
    wrong = {
        "missing a required argument": lambda: scale(x, x),
        "is a float": lambda: scale(x, x, "one"),
        "no kernel has a constant": lambda: scale(x, x, 1.0, SHFIT=1),
        "grids go from": lambda: scale[99, 1](x, x, 1.0),
        "does not fit": lambda: scale(x, x, 1.0, DEPTH=800),
    }
    for cause, call in wrong.items():
        with pytest.raises(ttc.Error, match=cause):
            call()


@pytest.mark.setup("mock")
def test_rows_by_their_addresses_are_refused_unless_they_fill_whole_tiles(device):
    clear_rows(allocate(device, (32, 32), layout=ttnn.ROW_MAJOR_LAYOUT))
    with pytest.raises(ttc.Error, match="20x32, which ttnn does not pad"):
        clear_rows(allocate(device, (20, 32), layout=ttnn.ROW_MAJOR_LAYOUT))


@pytest.mark.setup("mock")
def test_buffers_that_reach_a_tensor_in_l1_are_an_error(device):
    x = allocate(device, (32, 32))
    large = allocate(
        device, (32, 32 * 400), memory=sharded("HEIGHT", cores((0, 0), (0, 0)), (32, 32 * 400))
    )
    with pytest.raises(ttc.Error, match=r"E1101.*clash with L1 buffers"):
        scale(x, x, 1.0, DEPTH=400)
    ttnn.deallocate(large)
    scale(x, x, 1.0, DEPTH=400)


CLOSING = """
import ttnn, ttc
for _ in range(2):
    device = ttnn.open_device(device_id=0)
    x = ttnn.empty([32, 32], ttnn.bfloat16, ttnn.TILE_LAYOUT, device)
    ttc.ops.add(x, x, out=x)
    ttnn.close_device(device)
    ttc.synchronize()
    for out in (x, None):
        try:
            ttc.ops.add(x, x, out=out)
        except ttc.Error as error:
            print("refused:", error.diagnostic.message)
"""


def output_of(script, variables):
    environment = {k: v for k, v in os.environ.items() if k != "TT_METAL_SIMULATOR"}
    done = subprocess.run(
        [sys.executable, "-c", script], env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.setup("mock")
def test_a_closed_device_is_refused_and_the_next_is_served(ttnn_environment):
    output = output_of(CLOSING, ttnn_environment)
    assert output.count("refused: these tensors are on a device that ttnn has closed") == 4


ON_A_MESH = """
import ttnn, ttc
mesh = ttnn.open_mesh_device(ttnn.MeshShape(1, 2))
for device in (mesh, mesh.create_submesh(ttnn.MeshShape(1, 1))):
    x = ttnn.empty([32, 32], ttnn.bfloat16, ttnn.TILE_LAYOUT, device)
    try:
        ttc.ops.add(x, x, out=x)
        print("launched")
    except ttc.Error as error:
        print("refused:", error.diagnostic.message)
"""


@pytest.mark.setup("mock")
@pytest.mark.parametrize("arch", ["wormhole"])
def test_a_mesh_is_refused_and_one_chip_of_it_is_served(ttnn_environment):
    card = {"TT_METAL_MOCK_CLUSTER_DESC_PATH": str(stand_in.HERE / "two_wormholes.yaml")}
    assert output_of(ON_A_MESH, ttnn_environment | card).splitlines()[-2:] == [
        "refused: these tensors are on a mesh of 2 chips, and ttc launches on one",
        "launched",
    ]


def test_kernels_written_with_tt_metals_objects(device):
    x, y = whole_numbers(2, 64, 160)
    out = put(device, 0 * x)
    squared_difference(put(device, x), put(device, y), out, 10)
    np.testing.assert_array_equal(get(out), (x - y) ** 2)

    values, out = whole_numbers(32, 64), put(device, np.zeros((8, 32, 64)), ttc.i32)
    broadcast(put(device, values, ttc.i32), out)
    np.testing.assert_array_equal(get(out), np.broadcast_to(values, (8, 32, 64)))


@ttc.kernel
def widen(x: "Tensor[FORMAT]", out: "Tensor[WIDE]", *, FORMAT: Const[Format], WIDE: Const[Format]):  # noqa: F821
    cb_x, cb_out = CB(FORMAT), CB(WIDE)

    @ttc.reader
    def load():
        with cb_x.reserve() as tile:
            ttc.read(x, 0, tile)

    @ttc.compute(fp32_accumulate=True)
    def convert():
        with cb_x.wait() as tile, cb_out.reserve() as result:
            result.store(tile)

    @ttc.writer
    def save():
        with cb_out.wait() as result:
            ttc.write(result, out, 0)


def test_each_format_has_ttnns_bits(device):
    x = np.random.default_rng(0).uniform(0, 60000, (32, 32))
    for format, wide in ((ttc.bfp4, ttc.fp32), (ttc.u16, ttc.u32), (ttc.fp32, ttc.fp32)):
        given, out = put(device, x, format), put(device, 0 * x, wide)
        widen(given, out, FORMAT=format, WIDE=wide)
        np.testing.assert_array_equal(get(out), get(given), str(format))
