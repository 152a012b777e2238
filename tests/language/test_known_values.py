"""A value means the same whether or not it is known, and however its loop is compiled."""

import math
import operator
import runpy
import struct
from random import Random

import numpy as np
import pytest

import ttc
from support.emulator import PRELUDE, Compiled, needs_qemu

pytestmark = needs_qemu


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for i in range(1): x = (i + 2) * b", 400),
        ("for i in ttc.unroll(range(1)): x = (i + 2) * b", 400),
        ("for i in (0,): x = (i + 2) * b", 400),
        ("x = sum([(i + 2) * b for i in range(1)])", 400),
        ("x = 0\nfor i in ttc.unroll(range(2)): x += b", 400),
        ("x = b\nfor i in ttc.unroll(range(100, 102)): x += i", 401),
        ("k = 2; x = k * b", 400),
        ("k = 2; x = max(k, b) * 2", 400),
        ("k = 2; x = (b if n else k) * 2", 400),
        ("x = n * 0 + 5\nif n: x = b\nx *= 2", 400),
        ("k = 2; x = k * b + u32(n)", 403),
        ("k = 2; y: u8 = k * b; x = y", 144),
        ("x = 2 * b", 144),
        ("x = (b if n else 0) * 2", 144),
        ("for i in range(2, 3): x = i * 2**30 // 1000", -2147484),
        ("for i in ttc.unroll(range(2, 3)): x = i * 2**30 // 1000", 2147483),
        ("for i in range(u32(1)): x = i - 1", 2**32 - 1),
        ("for i in range(2, 3): x = len(ttc.array(int, i)) + int(i * 0.5) + (i << 40 >> 40)", 5),
    ],
)
def test_the_type_of_a_known_value(tmp_path, body, expected):
    indented = body.replace("\n", "\n    ")
    program = f"def g(b, n):\n    {indented}\n    return x\n"
    program += "def f(b, n):\n    return g(b, n), g(u8(200), n)"
    compiled = Compiled(tmp_path, program, ("u8", "int"))
    assert compiled(200, 3).results == (expected, expected)
    assert not compiled.variant.interface.warnings


def test_a_narrow_variable_that_a_named_constant_updates_stays_narrow_with_a_warning(tmp_path):
    program = "def f(h):\n    k = 31\n    for _ in range(3):\n        h = h * k + 7\n    return h"
    compiled = Compiled(tmp_path, program, ("u8",))
    assert compiled(200).results == ((((200 * 31 + 7) * 31 + 7) * 31 + 7) % 256,)
    (warning,) = compiled.variant.interface.warnings
    assert (warning.code, warning.line - PRELUDE.count("\n")) == ("E0217", 4)


def expression(random, names, depth):
    """Of any mixture of types. Its constants stay within 32 bits, and no divisor is zero."""
    if not depth:
        return random.choice([*names, *names, str(random.randint(1, 9))])
    a, b = (expression(random, names, depth - random.randint(1, depth)) for _ in range(2))
    if a.isdigit() and b.isdigit():
        a = random.choice(names)
    forms = [f"({a} {random.choice('+-*+-*&|^')} {b})"] * 6
    forms += [f"({a} {random.choice(['//', '%'])} ({random.choice(names)} | 1))"]
    forms += [f"({a} {random.choice(['<<', '>>'])} 3)", f"mix({a}, {random.choice(names)})"]
    forms += [f"{random.choice(['min', 'max'])}({a}, {b})", f"sum(({a}, {random.choice(names)}))"]
    return random.choice([*forms, f"(({a} < {b}) + {random.choice(names)})"])


def generated_program(random):
    """`g`, with LOOP for its loop's items."""
    names = ["m", "n", "b", "h", "total", "byte"]
    lines = ["def mix(x, y):", "    return i32(x) % 50 + y", "def g(m, n, b, h):"]
    lines += ["    total, byte, digest = 0, u8(7), u32(0)", "    for i in LOOP:"]
    for _ in range(3):
        value = expression(random, [*names, "i", "i"], 2)
        update = random.choice([f"total = int({value}) % 50", f"byte = u8({value})"])
        lines += [f"        digest = digest * 31 + u32({expression(random, [*names, 'i'], 2)})"]
        lines += [f"        {update}"]
    return "\n".join([*lines, f"    return digest, total, byte, {expression(random, names, 2)}\n"])


@pytest.mark.parametrize("seed", range(9))
def test_generated_programs_agree_folded_or_not_and_rolled_or_not(tmp_path, seed):
    random = Random(seed)
    program, rounds = generated_program(random), f"range({seed % 3 + 1})"
    given = m, n, b, h = random.randint(-9, 49), random.randint(0, 49), 200 + seed, 60000 + seed
    calls = ["m, n, b, h", f"{m}, n, b, u16({h})", f"{m}, {n}, u8({b}), u16({h})"]
    program += f"def f(m, n, b, h):\n    return {', '.join(f'*g({each})' for each in calls)}"
    unrolled, line = f"ttc.unroll({rounds})", PRELUDE.count("\n") + 5
    shrunk = {"roll": (f"program.py:{line}",), "outline": ("mix",)}
    found = set()
    for loop, options in ((rounds, {}), (unrolled, {}), (unrolled, shrunk)):
        types = ("int", "int", "u8", "u16")
        compiled = Compiled(tmp_path, program.replace("LOOP", loop), types, **options)
        results = compiled(*given).results
        found |= {results[start : start + 4] for start in (0, 4, 8)}
    assert len(found) == 1, program


def test_generated_programs_agree_fitted_or_not(tmp_path):
    types, shrunk = ("int", "int", "u8", "u16"), 0
    for seed in range(6):
        program = generated_program(Random(seed)).replace("LOOP", "ttc.unroll(range(8))")
        program = program.replace("def g(", "def f(")
        plain = Compiled(tmp_path, program, types)
        limits = {"ncrisc.text": plain.variant.cores["ncrisc"].text - 4}
        (fitted,) = ttc.build(tmp_path / "program.py", limits=limits, fit=True).variants
        fixes = {"roll": fitted.options.roll, "outline": fitted.options.outline}
        shrunk += any(fixes.values())
        again = Compiled(tmp_path, program, types, **fixes)
        for given in ((-9, 49, 255, 65535), (37, 0, 200, 60000)):
            assert again(*given) == plain(*given), program
    assert shrunk >= 3


@pytest.mark.parametrize(
    ("value", "is_rolled"),
    [("(i + 2) * b", True), ("i * 2**30 // 1000", False), ("(b if i < 999 else n) * 2", False)],
)
def test_fit_rolls_a_loop_only_if_the_result_stays(tmp_path, value, is_rolled):
    program = f"""
        def f(b, n):
            digest = u32(0)
            for i in ttc.unroll(range(40)):
                digest = digest * 31 ^ u32({value})
            return digest
    """
    plain = Compiled(tmp_path, program, ("u8", "int"))
    limits = {"ncrisc.text": plain.variant.cores["ncrisc"].text // 2}
    (fitted,) = ttc.build(tmp_path / "program.py", limits=limits, fit=True).variants
    assert bool(fitted.options.roll) == is_rolled
    again = Compiled(tmp_path, program, ("u8", "int"), roll=fitted.options.roll)
    assert again(200, 3) == plain(200, 3)


def test_run_time_floats_compare_as_ieee_says(tmp_path):
    symbols = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}
    constants = [0, 0.5, 16777217, 1e-50, -1e300, math.inf]
    pairs = ["x {} y", *(f"x {{}} {c}" for c in constants), *(f"{c} {{}} y" for c in constants)]
    tests = [pair.format(symbol).replace("inf", "math.inf") for pair in pairs for symbol in symbols]
    program = f"def f(x, y): return {', '.join(tests)}, not x, -x < y, abs(x) > y, max(x, y) == x"
    compiled = Compiled(tmp_path, program, ("float", "float"))
    numbers = [
        0.0,
        -0.0,
        0.5,
        -0.5,
        1e-45,
        -3.0,
        16777216,
        math.inf,
        -math.inf,
        math.nan,
        -math.nan,
    ]
    numbers = [float(np.float32(number)) for number in numbers]
    for x, y in ((a, b) for at, a in enumerate(numbers) for b in (a, *numbers[at % 3 :: 3])):
        sides = [(x, y), *((x, c) for c in constants), *((c, y) for c in constants)]
        expected = [getattr(operator, name)(*pair) for pair in sides for name in symbols.values()]
        expected += [not x, -x < y, abs(x) > y, max(x, y) == x]
        bits = struct.unpack("<2I", struct.pack("<2f", x, y))
        assert compiled(*bits).results == tuple(expected), (x, y)


PRINTED = """
def pick(n):
    return n if n > 5 else True

def f(n):
    seen, best = False, 3
    for i in range(n - 3):
        seen, best = seen or i, 0.5
    print(pick(n), pick(n) + 0, int(pick(n)), pick(n) & (n > 0), seen, best, max(n - 3, True))
    print(16777217 if n < 5 else 0.5, (False, 7, 8)[n % 3], f"{pick(n):d} {pick(n)}", n > 5 and n)
"""


def test_print_shows_the_kind_of_number_that_python_would(tmp_path, capsys):
    kernel = "@ttc.kernel\ndef k(n: int):\n    @ttc.writer\n    def show():\n        f(n)\n"
    (tmp_path / "k.py").write_text(f"import ttc\n{PRINTED}\n{kernel}")
    names = runpy.run_path(str(tmp_path / "k.py"))
    with ttc.open_device(backend="sim", dprint=True) as device:
        for n in (3, 4, 7):
            device.launch(names["k"], n)
            device.synchronize()
            shown = capsys.readouterr().out.replace("0:0-0:BR: ", "")
            names["f"](n)
            assert shown == capsys.readouterr().out
