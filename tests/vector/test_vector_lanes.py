"""Lane operations, and the compiler behind them."""

import inspect
import random

import numpy as np
import pytest

import ttc
from support.blocks import ONE_CHIP, Buffer, Program, over_chips, source
from support.lanes import errors, run_each, to_bf16
from support.launching import raises
from ttc.chips import isa
from ttc.chips.instruction import pushed_form
from ttc.link.reader import read_executable

EDGES = [
    np.nan,
    -np.nan,
    0.0,
    -0.0,
    1,
    -1,
    1.5,
    2**-126,
    2**-126 * 1.5,
    -(2**-126),
    3e38,
    -3e38,
    np.inf,
    -np.inf,
]


def compare(x, y):
    """All six answers as one number, which bf16 holds exactly."""
    return (x < y) + 2 * (x <= y) + 4 * (x > y) + 8 * (x >= y) + 16 * (x == y) + 32 * (x != y)


COMPARISONS = (
    "apply(compare, x, y)",
    "apply(compare, x, 0)",
    "apply(compare, 1.5, x)",
    "apply(compare, x, -inf)",
    "apply(compare, x, scale)",
    "apply(compare, x, count)",
    "apply(compare, x, nan)",
)


def test_comparisons_are_exact_at_zeros_infinities_and_the_smallest_numbers(device):
    x, y = (np.resize(to_bf16(each), (32, 32)) for each in np.meshgrid(EDGES, EDGES))
    helpers = inspect.getsource(compare)
    results = run_each(device, COMPARISONS, x, y, scale=1.5, count=-1, helpers=helpers)
    pairs = [(x, y), (x, 0), (1.5, x), (x, -np.inf), (x, 1.5), (x, -1), (x, np.nan)]
    np.testing.assert_array_equal(results, [compare(*pair) for pair in pairs])


FIELDS = (
    "apply(lambda a: a.exponent.to_float(), x)",
    "apply(lambda a: (a.mantissa >> 16).to_float(), x)",
    "apply(lambda a, b: a.with_exponent(b.exponent + 3), x, y)",
    "apply(lambda a, b: a.with_mantissa(b.bits).with_sign(b), x, y)",
    "apply(lambda a, b: (~(a.bits ^ b.bits) << 8 >> 24).to_float(), x, y)",
    "apply(lambda a, k: (5000 - a.exponent - k & 0xFF | 2).to_float(), x, count)",
    "apply(lambda a: polynomial(a, (1, 0, 0.3)), x)",
    "(x * scale - count) / y",
)


@ONE_CHIP
def test_fields_bits_and_run_time_operands(device):
    x, y = to_bf16(np.random.default_rng(0).normal(0, 9, (2, 32, 32)))
    a, b = (each.astype(np.float32).view(np.uint32).astype(np.int64) for each in (x, y))
    exact = [
        a >> 23 & 0xFF,
        a >> 16 & 0x7F,
        np.ldexp(np.frexp(x)[0], np.frexp(y)[1] + 3),
        np.ldexp(np.frexp(y)[0], np.frexp(x)[1]),
        ~(a ^ b) >> 16 & 0xFF,
        5000 - (a >> 23 & 0xFF) - 70_001 & 0xFF | 2,
        1 + 0.3 * x * x,
        (x * -0.123 - 70_001) / y,
    ]
    results = run_each(device, FIELDS, x, y, scale=-0.123, count=70_001)
    np.testing.assert_array_equal(results[:6], exact[:6])
    assert errors(results[6:], np.array(exact[6:]), False).max() < 0.55


@ONE_CHIP
def test_scalars_of_every_kind_reach_a_function_as_they_are(device):
    x, y = np.random.default_rng(0).integers(1, 9, (2, 32, 32)).astype(np.float64)
    halved, hits = np.frexp(x)[1] + 125 >> 1, 1 * (x > 4) + (y > 2)
    cases = {
        "apply(lambda a, k: (a.exponent >> k).to_float(), x, 1)": np.frexp(x)[1] + 126 >> 1,
        "where(count > 2, x, y) * ttc.u8(count) + ttc.u32(3)": x * 5 + 3,
        "apply(lambda a: (a.exponent - ttc.u8(1) >> ttc.u8(1)).to_float(), x)": halved,
        "((count > 2) & (x > 4)) + apply(lambda a: (count > 9) | (a > 2), y)": hits,
        "apply(lambda a: scale, x) * 2 + (apply(lambda: 2) & apply(lambda: 1))": x * 0 + 4,
    }
    results = run_each(device, cases, x, y, scale=1.5, count=5)
    np.testing.assert_array_equal(results, list(cases.values()))


@over_chips("options", ["", "fp32_accumulate=True"])
def test_indices_count_through_a_whole_block(device, tmp_path, options):
    body = """
        rows.store(ttc.math.row_index())
        columns.store(ttc.math.col_index())
        in_strips.store(where(ttc.math.col_index() > ttc.math.row_index(), x @ y, 0))
        i, j = ttc.math.row_index(), ttc.math.col_index()
        edge.store((i <= n) & (j >= n - 3) & (j < 150.5) | (i > 2**31 - 41 + n) | (j < 31 - n))
        narrow.store((i < ttc.u8(n)) & (j <= ttc.u16(n + 65495)))
    """
    shape = Buffer((2, 6))
    outputs = dict.fromkeys(("rows", "columns", "in_strips", "edge", "narrow"), shape)
    inputs = {"x": Buffer((2, 1)), "y": Buffer((1, 6))}
    got = Program(
        device, tmp_path, body, inputs, outputs, mean=2, options=options, scalars="n: int"
    ).run(40)
    rows, columns = np.indices(shape.size)
    edge = (rows <= 40) & (columns >= 37) & (columns < 150.5) | (rows > 2**31 - 1) | (columns < -9)
    np.testing.assert_array_equal(got["edge"], edge)
    np.testing.assert_array_equal(got["narrow"], rows < 40)
    np.testing.assert_array_equal(got["rows"], rows)
    np.testing.assert_array_equal(got["columns"], columns)
    np.testing.assert_array_equal(got["in_strips"] != 0, columns > rows)


def random_function(seed):
    """The text of a function of small integers, on which fp32 arithmetic is exact."""
    pick = random.Random(seed).choice
    names, lines = ["a", "b"], []
    shapes = (
        "{0} + {1}", "{0} - {1}", "{k} - {0}", "{0} * {k} + {1}", "-{0}", "abs({0})", "{0} + {k}",
        "maximum({0}, {1})", "minimum({k}, {0})", "minimum(maximum({0} * {1} - {2}, -9), 9)",
        "where({0} < {1}, {2}, {0})", "where({0} >= {k}, {1}, {k})", "where({0}, {k}, {1})",
        "where(({0} > 0) & ({1} != {k}), {1}, {2})", "1.0 * ~(({0} == {1}) | ({2} <= {k}))",
        "where((({0} > 1) | ({1} < 0)) & ({2} < {k}), {k}, {0})",
    )  # fmt: skip
    for name in "cdefgh":
        operands = names[-1], pick(names), pick(names)
        lines.append(f"{name} = " + pick(shapes).format(*operands, k=pick((0, 1, -1, 3, 257))))
        names.append(name)
    return f"def f{seed}(a, b):\n" + "".join(f"    {line}\n" for line in [*lines, "return h"])


GENERATED = [random_function(seed) for seed in range(40)]
GENERATED_BODY = "".join(
    f"{text}z[{i}].store(ttc.math.apply(f{i}, x, y))\n" for i, text in enumerate(GENERATED)
)


@ONE_CHIP
def test_generated_functions_agree_with_numpy(device, tmp_path):
    inputs, outputs = {"x": Buffer(), "y": Buffer()}, {"z": Buffer((len(GENERATED), 1))}
    program = Program(device, tmp_path, GENERATED_BODY, inputs, outputs)
    x, y = np.random.default_rng(0).integers(-4, 5, (2, 32, 32)).astype(np.float32)
    program.tensors["x"].write(x)
    program.tensors["y"].write(y)
    results = program.run()["z"].reshape(-1, 32, 32)
    for seed, (text, got) in enumerate(zip(GENERATED, results, strict=True)):
        names = {"where": np.where, "maximum": np.maximum, "minimum": np.minimum}
        exec(text, names)
        exact = names[f"f{seed}"](x.astype(np.float64), y.astype(np.float64))
        assert errors(got, exact, False).max() <= 0.5, text


def build(body, shape=(1, 1), **options):
    text = source(body, {"x": Buffer(), "y": Buffer()}, {"z": Buffer(shape)}, **options)
    result = ttc.build(source=text)
    for diagnostic in result.diagnostics:
        raise ttc.Error(diagnostic)
    return result.variants[0]


def vector_words(variant, kinds=("SFP", "INCRWC")):
    """TRISC1's instructions for the vector unit, in the order of the binary."""
    (text,) = (s for s in read_executable(variant.cores["trisc1"].binary).segments if s.executable)
    words = [pushed_form(int(w)) for w in np.frombuffer(text.data, "<u4") if w & 3 != 3]
    decoded = [(isa.BY_OPCODE[word >> 24], word) for word in words]
    return [(i.name, i.decode("wormhole", word)) for i, word in decoded if i.name.startswith(kinds)]


def test_no_result_of_a_multiply_is_read_in_the_next_cycle(open_device, arch):
    """Wormhole does not stall for it. Strict mode sees the words as REPLAY and loops issue them."""
    calls = "exp(x)", "log(x) * y", "x / y", "gelu(x)", "exp(x * scale) + sin(y)", "x * scale / 3"
    x = np.ones((32, 32))
    got = run_each(open_device(arch, strict=True), calls, x, x, scale=0.0)[:, 0, 0]
    np.testing.assert_allclose(got, [np.e, 0, 1, 0.841, 1.841, 0], 0.01)


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ("abs(x)", "LOAD SETSGN STORE"),  # nothing to round, and an AddrMod steps
        ("x * 3", "LOAD MULI INCRWC _STOCH_RND STORE"),
        ("ttc.math.apply(lambda a, b: a * b + a, x, y)", "LOAD LOAD MAD INCRWC _STOCH_RND STORE"),
        ("0.5", "LOADI STORE"),
    ],
)
def test_simple_expressions_take_the_fewest_instructions(value, names):
    words = vector_words(build(f"z.store({value})"))
    assert [name.removeprefix("SFP") for name, _ in words] == names.split()


MANY_AT_ONCE = """
def f(a):
    parts = [ttc.math.exp(a + i) for i in range({})]
    total = a
    for part in ttc.unroll(parts):
        total = total * part
    for part in ttc.unroll(parts):
        total = total * part
    return total
z.store(ttc.math.apply(f, x))
"""


@over_chips("wide", [False, True])
def test_values_that_the_lregs_cannot_hold_wait_in_dst(device, wide):
    helpers = MANY_AT_ONCE.format(14).replace("a + i", "a * i / 100").split("z.store")[0]
    x = to_bf16(np.random.default_rng(0).normal(0, 1, (64, 32)))
    (got,) = run_each(device, ["apply(f, x)"], x, x, wide=wide, helpers=helpers)
    assert errors(got, x * np.exp(x * 1.82), False).max() < 1.3


LONG_CHAIN = """
def f(a):
    for _ in ttc.unroll(range(900)):
        a = a * a + a
    return a
z.store(ttc.math.apply(f, x))
"""


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (MANY_AT_ONCE.format(30), "E0380", "8 registers"),
        (LONG_CHAIN, "E0381", "600 in one chain"),
        (LONG_CHAIN.replace("ttc.unroll(range(900))", "range(3)"), "E0212", "ttc.unroll"),
        ("z.store(ttc.math.apply(lambda a: a if a > 0 else -a, x))", "E0382", "where("),
        ("z.store(ttc.math.apply(lambda a: 0 < a < 1, x))", "E0382", "`&`"),
        ("z.store(ttc.math.apply(lambda a: a.bits, x))", "E0383", "to_float"),
        ("z.store(ttc.math.apply(lambda a: a + ttc.u32(ttc.core()[0]), x))", "E0383", "`int(...)`"),
        ("z.store(ttc.math.apply(lambda a: a + y, x))", "E0383", "`apply`"),
        ("z.store(ttc.math.apply(lambda a: (a.bits + a).as_float(), x))", "E0383", ".bits"),
        ("z.store(x // y)", "E0385", "floor(x / y)"),
        ("z.store(ttc.math.col_index() << 1.0)", "E0385", "`<<` takes integers"),
        ("metal.typecast_tile(0, bf16, i32)", "E0384", "i32"),
        ("metal.add_binary_tile(0, 8)", "E0352", "no tile 8"),
    ],
)
def test_mistakes_are_errors_in_the_users_file(body, code, words):
    with raises(code, words, body.splitlines()[-1]):
        build(body)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        ("z.store(2 ** ttc.math.col_index())", "E0386", "`1 << n`"),
        (
            "metal.typecast_tile(0, bf16, i32); metal.exp_tile(0)",
            "E0387",
            "typecast_tile(dst, i32, fp32)",
        ),
    ],
)
def test_what_is_legal_but_surely_wrong_draws_a_warning(body, code, words):
    options = {"options": "fp32_accumulate=True"}
    result = ttc.build(source=source(body, {"x": Buffer()}, {"z": Buffer()}, **options))
    (warning,) = result.diagnostics
    assert result.ok and warning.code == code and words in warning.help
