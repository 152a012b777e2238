"""`ttc.fill_padding`, and the library's kernels on tensors whose padding is not zero."""

# ruff: noqa: F821  (an annotation may name a later `Const` parameter)
from __future__ import annotations

import math

import numpy as np

import ttc
from support.blocks import over_chips
from support.launching import copy, raises, whole_numbers
from support.library_cases import CASES, PADDINGS, arrays_of, check, kernel_of, padded
from ttc import CB, ROW_MAJOR, TILED, Const, Format, Layout, Tensor, bf16, bfp4, bfp8, fp32, i32


def with_padding(device, array, operand, padding):
    """`copy` takes whole tiles, and so brings the padding too."""
    format, layout = operand.format, operand.layout
    whole = device.tensor(padded(array, padding), format, layout=layout)
    tensor = device.empty(array.shape, format, layout=layout)
    copy(whole, tensor, FORMAT=format, LAYOUT=layout)
    return tensor


def run(device, name, padding):
    case = CASES[name]
    pairs = zip(arrays_of(case), case.inputs, strict=True)
    inputs = [with_padding(device, array, operand, padding) for array, operand in pairs]
    out = device.empty(case.out.shape, case.out.format, layout=case.out.layout)
    kernel_of(name)[case.grid](*inputs, out, *case.scalars, **case.consts)
    return inputs, out


@over_chips("name", CASES)
def test_padding_changes_no_result_and_zeros_stay_zeros(device, name):
    inputs, out = run(device, name, 0)
    check(CASES[name], [each.numpy() for each in inputs], out.numpy())
    expected = padded(out.numpy(), 0)
    whole = device.empty(expected.shape, out.format, layout=out.layout)
    copy(out, whole, FORMAT=out.format, LAYOUT=out.layout)
    np.testing.assert_array_equal(whole.numpy(), expected)
    for padding in PADDINGS:
        np.testing.assert_array_equal(run(device, name, padding)[1].numpy(), out.numpy())


@ttc.kernel
def crop(
    x: Tensor[FORMAT, LAYOUT],
    rows: int,
    columns: int,
    *,
    FORMAT: Const[Format] = bf16,
    LAYOUT: Const[Layout] = TILED,
    VALUE: Const[float] = 0,
):
    cb = CB(FORMAT, (2, 3), layout=LAYOUT)

    @ttc.reader
    def load():
        with cb.reserve() as block:
            ttc.read(x, (0, 0), block)
            ttc.fill_padding(
                block[:, 1:], rows, columns, int(VALUE) if FORMAT.name == "i32" else VALUE
            )

    @ttc.writer
    def save():
        with cb.wait() as block:
            ttc.write(block, x, (0, 0))


@over_chips(
    ("format", "layout", "value"),
    [
        (bf16, TILED, 0),
        (bf16, TILED, -math.inf),
        (bf16, ROW_MAJOR, 0),
        (bfp8, TILED, 0),
        (bfp4, TILED, 0),
        (fp32, TILED, 0),
        (fp32, ROW_MAJOR, 1.5),
        (i32, TILED, -3),
    ],
)
def test_fill_padding_changes_the_padding_and_nothing_else(
    open_device, arch, backend, format, layout, value
):
    device = open_device(arch, backend, watcher=True)
    for rows, columns in (
        (64, 64),
        (99, 33),
        (1, 64),
        (17, 14),
        (47, 51),
        (32, 16),
        (-5, 9),
        (9, -5),
    ):
        x = device.tensor(whole_numbers((64, 96)), format, layout=layout)
        expected = x.numpy()
        crop(x, rows, columns, FORMAT=format, LAYOUT=layout, VALUE=value)
        expected[max(rows, 0) :, 32:] = expected[:, 32 + max(columns, 0) :] = value
        np.testing.assert_array_equal(x.numpy(), expected)


def test_bfp8_takes_only_zeros(open_device):
    with raises("E0311", "bfp8 cannot be filled with 1"):
        crop(open_device().empty((64, 96), bfp8), 1, 1, FORMAT=bfp8, VALUE=1)
