"""Random block programs on random bit patterns agree with NumPy, within the manual's bounds."""

import os
import random

import numpy as np

from support.blocks import NUMPY, Buffer, evaluate, over_chips, stored

SEEDS = range(int(os.environ.get("TTC_TEST_SEEDS", "4")))
PER_KERNEL = 6
TINY, HUGE = 2.0**-126, 2.0**127

INTEGER_FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in ("+", "-", "*", "//", "%", "&", "|", "^")),
    *("({} << ({} & 31))", "({} >> ({} & 31))", "(~{})", "(-{})", "abs({})"),
    *("maximum({}, {})", "minimum({}, {})", "({} * 1000003)", "({} % -7)", "(5 - {})"),
    *(f"where({{}} {symbol} {{}}, {{}}, {{}})" for symbol in ("<", "<=", "==", "!=")),
]
FLOAT_FORMS = [
    *(f"({{}} {symbol} {{}})" for symbol in "++--**/"),
    *("(-{})", "abs({})", "maximum({}, {})", "minimum({}, {})", "({} * 0.75)", "(1.5 + {})"),
    "where({leaf} < {leaf}, {}, {})",
]


class Generator:
    """Expressions for a result of one shape, from blocks of some formats."""

    def __init__(self, seed, formats, forms):
        self.random, self.formats, self.forms = random.Random(seed), formats, forms
        self.shape = self.random.choice([(1, 1), (2, 1), (1, 3), (2, 2)])
        self.inputs = {}

    def block(self, rows, columns, layout="TILED"):
        format = self.random.choice(self.formats)
        name = f"{format}_{rows}x{columns}_{layout.lower()}_{self.random.randrange(2)}"
        self.inputs[name] = Buffer((rows, columns), format, layout)
        return name

    def leaf(self):
        rows, columns = self.shape
        choices = [lambda: self.block(rows, columns)] * 8 + [
            lambda: f"{self.block(columns, rows)}.T",
            lambda: f"tilize({self.block(rows, columns, 'ROW_MAJOR')})",
            lambda: f"bcast_cols({self.block(rows, 1)})",
            lambda: f"bcast_rows({self.block(1, columns)})",
        ]
        return self.random.choice(choices)()

    def expression(self, depth):
        if depth == 0:
            return self.leaf()
        form = self.random.choice(self.forms)
        while "{leaf}" in form:
            form = form.replace("{leaf}", self.leaf(), 1)
        deepest = self.random.randrange(form.count("{}"))
        depths = (depth - 1 if i == deepest else depth // 2 for i in range(form.count("{}")))
        return form.format(*map(self.expression, depths))

    def shapes(self, depth):
        shapes = {}
        while len(shapes) < PER_KERNEL and len(self.inputs) < 12:
            shapes[self.expression(depth)] = self.shape
        return shapes


@over_chips("seed", SEEDS)
def test_integers_are_exact(device, tmp_path, seed):
    generator = Generator(seed, ["i32"], INTEGER_FORMS)
    shapes = generator.shapes(2)
    program = stored(device, tmp_path, shapes, generator.inputs, "i32", seed)
    for expression, got in zip(shapes, program.run().values(), strict=True):
        expected = evaluate(expression, program.values, got.shape)
        np.testing.assert_array_equal(got, expected, expression)


class Bounded:
    """Exact values, and how far from them the device may be. An infinite bound allows anything.

    `narrow` marks a block that the FPU reads as it stands, as it does a bf16 one.
    """

    def __init__(self, value, bound=0.0, narrow=False):
        self.value, self.narrow = np.asarray(value, np.float64), narrow
        self.bound = np.broadcast_to(bound, self.value.shape)

    def moved(self, how):
        return Bounded(how(self.value), how(self.bound), self.narrow)

    T = property(lambda self: self.moved(np.transpose))

    def _rounded(self, other, value, inherited, scale, units=1):
        """One operation: within `units` of fp32's last place, or of an 11th bit on the FPU."""
        on_fpu = self.narrow and other.narrow
        bound = inherited + scale * (2.0**-10 if on_fpu else units * 2.0**-23) + 2 * TINY
        operands_finite = np.isfinite(self.value) & np.isfinite(other.value)
        is_sure = (self.bound < np.inf) & (other.bound < np.inf)
        for each in self, other:  # infinity times a number that may be zero, or of either sign
            is_sure = is_sure & (operands_finite | ~(abs(each.value) <= each.bound))
        is_sure &= np.where(operands_finite, abs(value) + bound < HUGE, not on_fpu)
        bound = np.where(is_sure, np.where(operands_finite, bound, 0), np.inf)
        result = Bounded(value, bound)
        result.added_on_fpu = on_fpu
        return result

    added_on_fpu = False

    def __add__(self, other):
        other = other if isinstance(other, Bounded) else Bounded(other)
        on_fpu = self.narrow and other.narrow
        total, larger = self.value + other.value, np.maximum(abs(self.value), abs(other.value))
        result = self._rounded(other, total, self.bound + other.bound, larger, units=4)
        if not on_fpu and (self.added_on_fpu or other.added_on_fpu):  # which knows no infinities
            result.bound = np.where(np.isfinite(total), result.bound, np.inf)
        return result

    __radd__ = __add__

    def __sub__(self, other):
        return self + Bounded(-other.value, other.bound, other.narrow)

    def __mul__(self, other):
        other = other if isinstance(other, Bounded) else Bounded(other)
        a, b = abs(self.value), abs(other.value)
        inherited = a * other.bound + b * self.bound + self.bound * other.bound
        return self._rounded(other, self.value * other.value, inherited, a * b)

    def __truediv__(self, other):
        quotient, least = self.value / other.value, abs(other.value) - other.bound
        inherited = np.where(least > 0, (self.bound + abs(quotient) * other.bound) / least, np.inf)
        top = Bounded(self.value, self.bound)
        return top._rounded(other, quotient, inherited, abs(quotient), units=4)

    def __neg__(self):
        return Bounded(-self.value, self.bound)

    def __abs__(self):
        return Bounded(abs(self.value), self.bound)

    def __lt__(self, other):
        unsure = abs(self.value - other.value) < self.bound + other.bound
        return Bounded(self.value < other.value, np.where(unsure, np.inf, 0))


def _extreme(pick):
    return lambda a, b: Bounded(pick(a.value, b.value), np.maximum(a.bound, b.bound))


def _where(test, a, b):
    bound = np.where(test.value, a.bound, b.bound) + test.bound
    return Bounded(np.where(test.value, a.value, b.value), bound)


BOUNDED = {
    **{name: lambda x, name=name: x.moved(NUMPY[name]) for name in NUMPY},
    "maximum": _extreme(np.maximum),
    "minimum": _extreme(np.minimum),
    "where": _where,
}


@over_chips("seed", SEEDS)
def test_floats_are_within_their_bounds(device, tmp_path, seed):
    generator = Generator(seed, [["fp32"], ["fp32", "bf16"]][seed // 2 % 2], FLOAT_FORMS)
    shapes = generator.shapes(2)
    program = stored(device, tmp_path, shapes, generator.inputs, "fp32", seed)
    with np.errstate(all="ignore"):
        blocks = {  # a denormal may be taken for zero
            name: Bounded(x, np.where(abs(x) < TINY, TINY, 0), name.startswith("bf16"))
            for name, x in program.values.items()
        }
        for expression, got in zip(shapes, program.run().values(), strict=True):
            exact = eval(expression, {**BOUNDED, **blocks})
            is_same = (got == exact.value) | np.isnan(got) & np.isnan(exact.value)
            is_right = is_same | (abs(got - exact.value) <= exact.bound) | np.isinf(exact.bound)
            wrong = [np.broadcast_to(x, got.shape)[~is_right][:4] for x in (got, exact.value)]
            assert is_right.all(), (expression, wrong)
            assert np.isfinite(exact.bound).mean() > 0.6, expression
