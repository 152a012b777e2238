"""The library's kernels on tensors that do not go together, and on rows that are not numbers."""

import numpy as np
import pytest

import ttc
from support.blocks import assert_close, over_chips
from support.library_cases import CASES, arrays_of, kernel_of

BAD = (np.nan, -np.nan, np.inf, -np.inf)
NORMALISERS = ("softmax", "layernorm", "rmsnorm")


def launch(device, name, arrays):
    """The result, and NumPy's."""
    case = CASES[name]
    pairs = zip(arrays, case.inputs, strict=True)
    inputs = [device.tensor(x, each.format, layout=each.layout) for x, each in pairs]
    out = device.empty(case.out.shape, case.out.format, layout=case.out.layout)
    kernel_of(name)[case.grid](*inputs, out, *case.scalars, **case.consts)
    with np.errstate(all="ignore"):
        return out.numpy(), case.reference(*(each.numpy().astype(float) for each in inputs))


@over_chips("name", [name for name in CASES if name.split()[0] in NORMALISERS])
def test_a_bad_row_has_no_finite_number_and_spoils_no_other(device, name):
    x, *others = arrays_of(CASES[name])
    rows = x.reshape(-1, x.shape[-1])
    for i, bad in enumerate(BAD):
        rows[i, 3] = rows[4 + i, -1] = rows[8 + i] = bad
    rows[12, :2], rows[13, :2] = BAD[:2], BAD[2:]
    rows[14, [0, -1]] = BAD[2:]  # in different blocks, if the row is long
    got, expected = launch(device, name, [x, *others])
    good = np.isfinite(expected).all(-1)
    assert not np.isfinite(got[~good]).any()
    assert_close(got[good], expected[good], CASES[name].bound)


@over_chips("bad", BAD)
def test_a_bad_row_alone_has_no_finite_number(device, bad):
    x, gamma = arrays_of(CASES["rmsnorm_row"])
    x[0, 3], x[0, 520] = bad, -bad
    assert not np.isfinite(launch(device, "rmsnorm_row", [x, gamma])[0]).any()


@over_chips(
    ("name", "spoilt"),
    [(name, spoilt) for name in ("sdpa", "sdpa_decode smoothed") for spoilt in range(3)],
)
def test_attention_is_finite_only_where_it_is_right(device, name, spoilt):
    for bad in BAD:
        arrays = arrays_of(CASES[name])
        clean = launch(device, name, arrays)[1]
        arrays[spoilt].reshape(-1, 41)[3, 5] = bad
        got, expected = launch(device, name, arrays)
        if name == "sdpa" and spoilt:  # NumPy gives a hidden value the weight 0, and 0 * NaN is NaN
            expected[..., :3, :] = clean[..., :3, :]
        assert not np.isfinite(got[~np.isfinite(expected)]).any()
        untouched = (expected == clean).all(-1)
        assert_close(got[untouched], clean[untouched], 0.015)


@over_chips(
    "name", ["add", "matmul", "matmul_blocks", "matmul_row", "matmul_row normalised", "conv2d"]
)
def test_the_matrix_unit_makes_a_bad_number_huge(device, name):
    for bad in BAD:
        arrays = arrays_of(CASES[name])
        arrays[0].flat[5] = bad
        got, expected = launch(device, name, arrays)
        assert not (np.abs(got[~np.isfinite(expected)]) < 1e30).any()


@pytest.mark.parametrize(
    ("name", "changed", "said"),
    [
        ("add", {1: (51,)}, "one shape"),
        ("exp", {1: (32, 64)}, "out needs"),
        ("matmul", {1: (96, 41)}, "as many columns"),
        ("matmul", {2: (64, 41)}, "wrong shape"),
        ("matmul", {1: (2, 71, 41)}, "one matrix"),
        ("matmul_multicast", {2: (50, 64)}, "out must be 50 by 41"),
        ("matmul_row", {0: (5, 71), 2: (5, 41)}, "only 4 rows"),
        ("matmul_blocks", {1: (2, 71, 41)}, "batch of a"),
        ("broadcast", {1: (50,)}, "do not broadcast"),
        ("transpose", {1: (2, 37, 51)}, "turned"),
        ("tilize", {1: (37, 51)}, "out needs"),
        ("untilize", {1: (37, 51)}, "out needs"),
        ("softmax", {1: (2, 37, 50)}, "out needs"),
        ("layernorm", {1: (2, 51)}, "one row"),
        ("layernorm", {2: (50,)}, "one row"),
        ("conv2d", {1: (5, 5, 35, 7)}, r"\(3, 3, in, out\)"),
        ("conv2d", {1: (1, 1, 35, 7)}, r"\(3, 3, in, out\)"),
        ("conv2d", {2: (2, 2, 4, 7)}, "STRIDE"),
        ("sdpa", {2: (1, 1, 50, 41)}, "shape of keys"),
        ("repack", {1: (37, 101)}, "the shapes must be"),
        ("repack", {1: (73, 51)}, "equally many rows"),
        ("sdpa_decode", {3: (1,)}, "needs a position"),
        ("sdpa_decode", {3: (2, 2)}, "one row"),
        ("sdpa_decode", {0: (2, 2, 6, 48), 4: (2, 2, 6, 48)}, "users of the cache"),
    ],
)
def test_a_wrong_shape_stops_a_kernel_without_the_watcher(open_device, name, changed, said):
    device, case = open_device(), CASES[name]
    tensors = [
        device.empty(changed.get(i, each.shape), each.format, layout=each.layout)
        for i, each in enumerate((*case.inputs, case.out))
    ]
    with pytest.raises(ttc.Error, match=said):
        kernel_of(name)(*tensors, *case.scalars, **case.consts)


@pytest.mark.parametrize(
    ("name", "shapes", "reused"),
    [
        ("matmul", [(64, 64)] * 2, 0),
        ("matmul", [(64, 64)] * 2, 1),
        ("matmul_multicast", [(64, 64)] * 2, 0),
        ("conv2d", [(1, 2, 2, 8), (3, 3, 8, 8)], 0),
        ("sdpa", [(1, 1, 40, 41)] * 3, 1),
        ("sdpa", [(1, 1, 40, 41)] * 3, 2),
    ],
)
def test_a_result_may_not_replace_an_input_that_is_still_needed(open_device, name, shapes, reused):
    device, case = open_device(), CASES[name]
    pairs = zip(shapes, case.inputs, strict=True)
    inputs = [device.empty(shape, layout=each.layout) for shape, each in pairs]
    with pytest.raises(ttc.Error, match="a tensor of its own"):
        kernel_of(name)(*inputs, inputs[reused], *case.scalars, **case.consts)
