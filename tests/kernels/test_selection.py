"""`argmax` and `topk` are exact, so they must equal NumPy."""

import numpy as np
import pytest

from support.blocks import over_chips
from support.launching import copy, raises
from support.library_cases import padded
from ttc.ops import argmax, topk


def check(x, k, **options):
    numbers = x.numpy().astype(np.float64)
    np.testing.assert_array_equal(argmax(x, **options).numpy(), numbers.argmax(-1)[..., None])
    order = np.lexsort((-numbers, ~np.isnan(numbers)))[..., :k]  # stable, with NaNs first
    values, columns = topk(x, k, **options)
    np.testing.assert_array_equal(columns.numpy(), order)
    np.testing.assert_array_equal(values.numpy(), np.take_along_axis(numbers, order, -1))


@over_chips(
    ("shape", "k", "grid"),
    [
        ((1801,), 32, (3, 3)),  # a tree of seven cores, and two with no work
        ((2, 17, 9), 2, (2, 2)),  # many rows for each core
        ((3, 801), 50, (4, 2)),  # three teams of two
        ((5,), 5, None),
    ],
)
def test_rows_with_many_ties_whatever_the_padding_holds(device, shape, k, grid):
    numbers = np.random.default_rng(0).integers(-200, -100, shape) / 4
    x = device.empty(shape)
    copy(device.tensor(padded(numbers, np.nan)), x)
    check(x, k, grid=grid)


def test_every_kind_of_number_is_ordered_as_numpy_orders_it(device):
    bits = np.random.default_rng(1).integers(1 << 16, size=(6, 531), dtype=np.uint32)
    numbers = (bits << 16).view(np.float32)
    numbers[1:] = np.where(np.isnan(numbers[1:]), 1, numbers[1:])
    numbers[1, [7, 500]] = np.inf
    numbers[2] = -np.inf
    numbers[3] = np.where(np.arange(531) % 3, 0.0, -0.0)
    numbers[4] = np.arange(531)  # each one displaces another
    numbers[5, [300, 400]] = -np.float32(np.nan), np.nan
    with np.errstate(invalid="ignore"):
        check(device.tensor(numbers), 8, grid=(4, 3))


def test_the_cores_of_a_team_have_no_race(open_device, arch):
    device = open_device(arch, schedules=3, watcher=True, strict=True)
    check(device.tensor(np.random.default_rng(2).standard_normal((1, 1100))), 3, grid=(2, 2))


@pytest.mark.parametrize("k", [0, 41, 2.0])
def test_a_count_that_a_row_cannot_give_is_refused(open_device, k):
    with raises("E1200", "from 1 to a row's length, 40"):
        topk(open_device().empty((40,)), k)
