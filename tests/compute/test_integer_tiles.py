"""i32 blocks through Dst: copied and added exactly, and converted as NumPy converts them."""

import numpy as np

from support.blocks import Buffer, Program

WHOLE, WIDE = Buffer((1, 2), "i32"), Buffer((1, 2), "fp32")
BODY = """
    copied.store(n)
    floats.store(n)
    summed.store(7 - n - n + (2**24 + 1) - ttc.grid()[0])
    filled.store(2**31 - 1)
    mixed.store(where(n < 0, x + x, n * 2.0) + x * x)
    truncated.store(x * 2**28 / 7)
    numbered.store(ttc.math.col_index() - 3 * ttc.math.row_index())
    for i in range(2):
        metal.acquire_dst()
        metal.copy_tile(cb_n, i, 3)
        metal.typecast_tile(3, i32, fp32)
        metal.negative_tile(3)
        metal.typecast_tile(3, fp32, i32)
        metal.pack_tile(3, cb_negated)
        metal.release_dst()
"""


def test_copies_and_conversions(device, tmp_path):
    outputs = dict.fromkeys(
        ("copied", "truncated", "numbered", "negated", "summed", "filled"), WHOLE
    )
    outputs |= {"floats": WIDE, "mixed": WIDE}
    program = Program(device, tmp_path, BODY, {"n": WHOLE, "x": Buffer((1, 2))}, outputs)
    random = np.random.default_rng(0)
    n = random.integers(-(2**31), 2**31, WHOLE.size) >> random.integers(0, 32, WHOLE.size)
    n[0, :5] = 0, 1, -1, 2**31 - 1, -(2**31)
    x = random.integers(-15, 16, WHOLE.size) * 7.0 * 2.0 ** random.integers(-30, 2, WHOLE.size)
    program.tensors["n"].write(n.astype(np.int32))
    program.tensors["x"].write(x)
    got, floats = program.run(), n.astype(np.float32).astype(np.float64)

    def as_i32(values):
        return np.trunc(values).clip(-(2**31), 2**31 - 1)

    np.testing.assert_array_equal(got["copied"], n)
    np.testing.assert_array_equal(got["summed"], (2**24 + 7 - 2 * n).astype(np.int32))
    np.testing.assert_array_equal(got["filled"], 2**31 - 1)
    np.testing.assert_array_equal(got["floats"], floats)
    np.testing.assert_array_equal(got["negated"], as_i32(-floats))
    np.testing.assert_allclose(got["mixed"], np.where(n < 0, 2 * x, 2 * floats) + x * x, 0.002, 0.2)
    np.testing.assert_allclose(got["truncated"], as_i32(x * 2**28 / 7), 2e-7, 1)
    rows, columns = np.indices(WHOLE.size)
    np.testing.assert_array_equal(got["numbered"], columns - 3 * rows)
