"""The manual's table of what the matrix unit cannot do: each example, and the way round it."""

import numpy as np
from numpy.testing import assert_array_equal

from support.blocks import Buffer, Program

INF, NAN = np.inf, np.nan
NEGATIVE_NAN = np.array(0xFFC00000, np.uint32).view(np.float32)
NARROW, WIDE = Buffer(), Buffer(format="fp32")

# Each pair of numbers has a row of the bf16 blocks `a` and `b` to itself, in its first column.
PAIRS = {
    "sum": (4096, 1),
    "scaled": (-INF, 0.125),
    "cancelled": (INF, INF),
    "zeroed": (0, INF),
    "hidden": (NEGATIVE_NAN, 1),
    "signed": (-0.0, 1),
    "halfway": (256, 1),
}
BODY = """
    product.store(x @ ones)
    high.store(x)
    low.store(x - high)
    split.store(high @ ones + low @ ones)
    fpu_sum.store(a + b)
    sfpu_sum.store(a * 1 + b)
    fpu_product.store(a * b)
    sfpu_product.store(a * 1 * b)
    fpu_difference.store(a - b)
    fpu_total.store(row_sum(c))
    fpu_top.store(row_max(a))
    wide.store(c)
    sfpu_total.store(row_sum(wide))
    wide.store(a)
    sfpu_top.store(row_max(wide))
    copied.store(a)
    packed.store(a + b)
    exponential.store(exp(a))
"""


def test_each_row_of_the_table(device, tmp_path):
    names = [line.split(".")[0].strip() for line in BODY.strip().splitlines()]
    locals = {"high": NARROW, "low": NARROW, "wide": WIDE}
    outputs = {name: WIDE for name in names if name not in locals} | {"packed": NARROW}
    inputs = {"a": NARROW, "b": NARROW, "c": NARROW, "ones": NARROW, "x": WIDE}
    program = Program(device, tmp_path, BODY, inputs, outputs, locals=locals)
    a, b, c, x = np.zeros((4, 32, 32), np.float32)
    for row, (left, right) in enumerate(PAIRS.values()):
        a[row, 0], b[row, 0] = left, right
    c[0, :2], x[0, 0] = (2048, 1), 4099
    program.write(a=a, b=b, c=c, x=x, ones=np.ones((32, 32)))
    results = program.run()

    def got(name, pair="sum"):
        return results[name][list(PAIRS).index(pair), 0]

    assert (got("product"), got("split")) == (4096, 4099)
    assert (got("fpu_sum"), got("sfpu_sum")) == (4096, 4097)
    assert (got("fpu_total"), got("sfpu_total")) == (2050, 2049)
    assert f"{got('fpu_product', 'scaled'):.3}" == "-4.25e+37"
    assert got("sfpu_product", "scaled") == -INF
    assert got("fpu_difference", "cancelled") == got("fpu_product", "zeroed") == 0
    assert got("fpu_top", "hidden") == 0
    not_numbers = got("sfpu_product", "zeroed"), got("sfpu_top", "hidden")
    assert_array_equal([*not_numbers, got("exponential", "hidden")], NAN)
    assert not np.signbit(got("copied", "signed"))
    assert np.isinf(got("packed", "hidden"))
    assert got("packed", "halfway") == 258
