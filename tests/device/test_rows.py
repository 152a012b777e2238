"""Single rows move between any two layouts, and a tensor changes shape where no data moves."""

# ruff: noqa: F821  (an annotation may name a later `Const` parameter)
from __future__ import annotations

import itertools

import numpy as np
import pytest

import ttc
from support.launching import copy, raises, whole_numbers
from ttc import CB, ROW_MAJOR, TILED, Const, Format, Layout, Tensor, bf16, bfp8, i32


@ttc.kernel
def move_row(
    source: Tensor[FORMAT, SOURCE],
    out: Tensor[FORMAT, OUT],
    taken: int,
    held: int,
    plane: int,
    row: int,
    *,
    FORMAT: Const[Format] = bf16,
    SOURCE: Const[Layout] = TILED,
    BLOCK: Const[Layout] = TILED,
    OUT: Const[Layout] = TILED,
):
    cb = CB(FORMAT, shape=(2, 3), depth=1, layout=BLOCK)

    @ttc.reader
    def load():
        with cb.reserve() as block:
            ttc.read_row(source, taken, block[:, 1:], held, column=1)

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write_row(block[:, 1:], out, (plane, row), held, count=out.tile_shape[-1])


@pytest.mark.parametrize(
    ("format", "source", "block", "out"),
    [
        (bf16, TILED, TILED, TILED),
        (bfp8, TILED, TILED, TILED),
        (ttc.bfp4, TILED, TILED, TILED),
        (bf16, ROW_MAJOR, TILED, ROW_MAJOR),
        (i32, TILED, ROW_MAJOR, ROW_MAJOR),
        (bf16, ROW_MAJOR, ROW_MAJOR, TILED),
    ],
)
def test_a_row_moves_alone(open_device, arch, backend, format, source, block, out):
    device = open_device(arch, backend, watcher=True)
    scales = 1 if format is i32 else 2.0 ** whole_numbers((2, 40, 1), 1).clip(-9, 9)
    given = device.tensor(whole_numbers((2, 40, 96)) * scales, format, layout=source)
    result = device.tensor(whole_numbers((3, 50, 64), 2), format, layout=out, shard="width")
    values, expected = given.numpy().reshape(80, 96), result.numpy()
    for taken, held, plane, row in (0, 0, 0, 0), (39, 2, 2, 49), (57, 52, 1, 17), (79, 63, 1, 18):
        consts = {"FORMAT": format, "SOURCE": source, "BLOCK": block, "OUT": out}
        move_row(given, result, taken, held, plane, row, **consts)
        expected[plane, row] = values[taken, 32:]
    np.testing.assert_array_equal(result.numpy(), expected)


@pytest.mark.parametrize(
    ("columns", "arguments", "words"),
    [
        (96, (80, 0, 0, 0), "no row 80 in a tensor that has 80"),
        (96, (0, 64, 0, 0), "no row 64: the block has 64"),
        (96, (0, 0, 0, 50), "no row 50"),
        (96, (0, 0, 3, 0), "no index 3 on axis -3"),
        (64, (0, 0, 0, 0), "from tile column 1 on"),
    ],
)
def test_the_watcher_holds_a_row_to_its_tensor(open_device, columns, arguments, words):
    device = open_device(watcher=True)
    with raises("E0830", words):
        move_row(device.empty((2, 40, columns)), device.empty((3, 50, 64)), *arguments)


SHAPES = [(128,), (1, 128), (2, 1, 64), (4, 1, 32), (2, 64), (2, 2, 32), (4, 32), (1, 2, 64)]
SHAPES += [(128, 40), (2, 64, 40), (4, 1, 32, 40), (8, 16, 40), (2, 4, 16, 40), (64, 80)]


@pytest.mark.parametrize("where", [{}, {"layout": ROW_MAJOR}, {"shard": "block", "grid": (2, 2)}])
def test_a_reshape_is_numpys_or_is_refused(open_device, where):
    device, allowed = open_device(), set()
    for before, after in itertools.permutations(SHAPES, 2):
        if np.prod(before) == np.prod(after):
            values = np.arange(np.prod(before)).reshape(before)
            try:
                view = device.tensor(values, **where).reshape(after)
            except ttc.Error as error:
                assert "without moving" in error.diagnostic.message
            else:
                np.testing.assert_array_equal(view.numpy(), values.reshape(after))
                allowed.add((before, after))
    assert {((128, 40), (2, 64, 40)), ((8, 16, 40), (2, 4, 16, 40))} <= allowed
    assert (((1, 128), (4, 1, 32)) in allowed) == (not where)


def test_a_view_shares_its_memory_and_keeps_it(open_device):
    device, values = open_device(), whole_numbers((2, 32, 64))
    tensor = device.empty((64, 64))
    view = tensor.reshape(2, -1, 64)
    copy(device.tensor(values, bf16), view)
    np.testing.assert_array_equal(tensor.numpy(), values.reshape(64, 64))
    address = tensor.address
    tensor.free()
    assert view.address == address != device.empty((64, 64)).address
    del view
    assert device.empty((64, 64)).address == address
    with raises("E0810", "numbers of elements differ"):
        device.empty((64, 64)).reshape(3, -1)


@ttc.kernel
def add_bias(x: Tensor, out: Tensor, bias: Tensor | None = None, first: int = 0):
    values, biases, sums = CB(bf16), CB(bf16), CB(bf16)

    @ttc.reader
    def load():
        ttc.ensure(bias is None or bias.shape == out.shape, "bias needs out's shape")
        with values.reserve() as a:
            ttc.read(x, first, a)
        if bias is not None:
            with biases.reserve() as b:
                ttc.read(bias, 0, b)

    @ttc.compute
    def work():
        with values.wait() as a, sums.reserve() as z:
            if bias is None:
                z.store(a)
            else:
                with biases.wait() as b:
                    z.store(a + b)

    @ttc.writer
    def save():
        with sums.wait() as z:
            ttc.write(z, out, 0)


def test_one_binary_runs_with_an_optional_tensor_and_without(device):
    values = whole_numbers((2, 32, 32))
    x, bias, out = (
        device.tensor(values, bf16),
        device.tensor(values[1], bf16),
        device.empty((32, 32)),
    )
    calls = [((), {}, values[0]), ((bias,), {}, values.sum(0)), ((None, 1), {}, values[1])]
    with ttc.profile("kernel") as ops:
        for more, named, expected in *calls, ((), {"first": 1, "bias": bias}, 2 * values[1]):
            add_bias(x, out, *more, **named)
            np.testing.assert_array_equal(out.numpy(), expected)
    assert len({op.call.key for op in ops}) == 1
    with raises("E0830", "needs out's shape"):
        add_bias(x, out, x)
    with raises("E0822", "`x` of `add_bias` is a tensor"):
        add_bias(None, out)
