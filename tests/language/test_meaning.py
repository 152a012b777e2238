"""Small programs mean on QEMU what they mean under CPython."""

import struct

import pytest

from support import cpython
from support.emulator import Compiled, needs_qemu
from ttc.chips.riscv import decode

pytestmark = needs_qemu
LOWEST = -(2**31)


@pytest.mark.parametrize(
    ("expression", "a", "b", "expected"),
    [
        ("a // b", -7, 2, -4),
        ("a // b", 7, -2, -4),
        ("a % b", -5, 3, 1),
        ("a % b", 5, -3, -1),
        ("u32(a) >> b", 0x80000000, 31, 1),
        ("a >> b", -8, 1, -4),
        ("a >> b", -8, 40, -1),
        ("a != 0 and b // a > 1", 0, 10, False),
        ("a or b", 0, 5, 5),
        ("1 < a < b", 5, 3, False),
        ("a ** 3 + abs(b)", -3, -2, -25),
        ("min(a, b, 0) * max(a, b)", -3, 7, -21),
    ],
)
def test_an_operator_gives_the_same_folded_or_not(tmp_path, expression, a, b, expected):
    program = f"""
        def g(a, b):
            return {expression}
        def f(a, b):
            return g(a, b), g({a}, {b})
    """
    outcome = Compiled(tmp_path, program, ("int", "int"), watcher=True)(a, b)
    assert outcome == ((expected, expected), (), None)


def test_run_time_integers_wrap(tmp_path):
    program = "def f(a, n): return 1 << n, a // -1, a // (n - 33), a % (n - 33), a - 1, u8(n) * 9"
    results = Compiled(tmp_path, program, ("int", "int"))(LOWEST, 32).results
    assert results == (0, LOWEST, LOWEST, 0, 2**31 - 1, 32)


PROGRAMS = {
    "so many branches that their variables share slots": """
        def f(a, b):
            total, last = 0, u8(0)
            for i in ttc.unroll(range(120)):
                if (a * i + total) % 3 == b % 3:
                    total, last = total + int(last), u8(i)
                elif total > 50:
                    total -= a
            return total, last
    """,
    "counting down": """
        def f(n, _):
            digits = 0
            for i in range(n, 0, -1):
                digits = digits * 10 + i
            return digits
    """,
    "a step whose sign is known late": """
        def f(n, step):
            total = count = 0
            for i in range(n, 5 * step, step or 1):
                total, count = total * 3 + i, count + 1
            return total, count
    """,
    "a constant that a loop changes": """
        def f(a, b):
            x = 1
            for i in range(3):
                x += 1
            return x, i
    """,
    "a range that ends beside the largest int": """
        def f(a, b):
            count = 0
            for i in range(2147483640 + a % 4, 2147483647, 5):
                count += 1
            for j in range(-2147483640, -2147483648, -3 - b % 3):
                count += 10
            for k in range(0, 2147483647, 1 << 30):
                count += 100
            return count
    """,
    "else, break and continue": """
        def f(a, b):
            found = -1
            for i in range(a):
                if i % 2:
                    continue
                if i > b:
                    found = i
                    break
            else:
                found = 100
            while b > 0:
                b -= 2
                if b == 1:
                    break
            else:
                found += 1000
            return found, b
    """,
    "return from inside loops": """
        def find(limit, wanted):
            for i in range(limit):
                for j in range(i):
                    if i * j == wanted:
                        return i, j
            return -1, -1
        def f(a, b):
            return (*find(a, b), *find(b, a), *find(5, 6))
    """,
    "break in an unrolled loop": """
        def f(a, b):
            for i in ttc.unroll(range(4)):
                trace(i)
                if i == a:
                    continue
                if i == b:
                    break
                trace(10 + i)
            else:
                trace(99)
            return i
    """,
    "a loop's variable assigned in its body": """
        def f(a, b):
            total = 0
            for i in range(a):
                i = i * 2
                total += i
            return total
    """,
    "a sum that starts as a constant and becomes u32": """
        def f(a, b):
            total, seen = 0, False
            for i in range(4):
                for j in range(2):
                    total += u32(a) >> i
                seen = seen or b
            return total, seen
    """,
    "tuples": """
        PRIMES = (2, 3, 5, 7, 11)
        def f(a, b):
            x, y = 0, 1
            for _ in range(a):
                x, y = y, x + y
            first, *rest = (a, b, x)
            pair = (a, b) if a < b else (b, 7)
            picked = PRIMES[a % 5], PRIMES[-1 - b % 5]
            return x, rest[-1], *pair, *picked, pair == (a, b), b in PRIMES
    """,
    "arrays": """
        def fill(values, start):
            for i in range(len(values)):
                values[i] += start + 100 * i
        def f(a, b):
            total = 0
            for _ in range(2):
                values = ttc.array(u8, 5)
                fill(values, a)
                values[-1 - b % 5] = 7
                for i, value in enumerate(reversed(values), 1):
                    total += i * i32(value)
            return total
    """,
    "closures, defaults and keywords": """
        def apply(function, value, *, times=2):
            for _ in range(times):
                value = function(value)
            return value
        def f(a, b):
            scale = a
            def scaled(x, offset=b):
                return x * scale + offset
            before = scaled(1)
            scale, b = b + 1, 0
            return before, apply(scaled, 3), apply(lambda x: x - a, times=b + 3, value=1)
    """,
    "closures that pass through helpers": """
        def twice(function):
            return lambda: function() * 2
        def counter(start):
            count = ttc.array(int, 1)
            count[0] = start
            def following():
                count[0] += 1
                return count[0]
            return following
        def f(a, b):
            x = 1
            @twice
            def doubled():
                return x
            quadrupled = twice(lambda: doubled())
            table = {"x": lambda: x}
            def looked_up():
                return table["x"]()
            before = looked_up()
            x = 2
            constant = looked_up()
            x, first, second = a, counter(a), counter(b)
            return before, constant, looked_up(), quadrupled(), first(), first(), second()
    """,
    "generators and arrays are read as they are reached": """
        def is_seen(n):
            trace(1)
            return n == 3
        def f(a, b):
            values, total = ttc.array(int, 3), 0
            for value in ttc.unroll(values):
                values[2] += a
                total += value
            found = any(is_seen(a + i) for i in range(4)), 1 in (is_seen(n) for n in (a, b))
            return total, *found, all(12 // n for n in (a or 100, a))
    """,
    "ranges that are narrow, wide or handed to math": """
        def f(a, b):
            count = 0
            for i in reversed(range(u8(a), 300)):
                count += i
            for i, n in enumerate(range(-2_000_000_000, 2_000_000_000 + b, 1_000_000_000)):
                count += i
            for m, n in zip(range(u32(b) % 4, 9), range(a, 9)):
                count += i32(m) * n
            known = sum(range(u8(250), 260)), len(range(u32(9))[u8(2) :]), math.prod(range(1, 5))
            return count, *known, len(sorted([(1, [2])])[0][1]), 1 << i64(b % 9 + 32)
    """,
    "a walrus in a default value": """
        def f(a, b):
            for _ in range(a):
                last = lambda now=(b := b + 1): now
            return b
    """,
    "lists that host code only reads": """
        SIZES, TABLE = [1, 2], {"rows": 3}
        total = SIZES[0]
        total += 1
        divmod(SIZES[1], TABLE["rows"])
        for size in SIZES:
            seen = []
            seen.append(size)
        def f(a, b):
            return SIZES[a % 2], total, TABLE == {"rows": u8(3)}
    """,
    "a long chain of elif": "def f(a, b):\n    if a < 0: b = 0\n"
    + "".join(f"    elif a == {n}: b += {n * n}\n" for n in range(180))
    + "    return b",
    "closures that call the two before": "def f(a, b):\n    g0, g1 = lambda: a, lambda: b\n"
    + "".join(f"    g{n + 2} = lambda: g{n}() if a else g{n + 1}()\n" for n in range(40))
    + "    return g41()",
    "constants computed by loops": """
        def log2(n):
            bits = 0
            while n > 1:
                n, bits = n // 2, bits + 1
            return bits
        SIZE = 8
        SIZE *= 2
        if SIZE > 8:
            SHIFT = log2(SIZE)
        else:
            SHIFT = 0
        SQUARES = [n * n for n in range(SHIFT) if n != 1]
        def f(a, b):
            for i in ttc.unroll(range(log2(SIZE))):
                trace(i)
            return a << SHIFT, log2(a), sum(SQUARES), int(math.sqrt(2) * 1000), {"x": 3}["x"]
    """,
    "64 bits": """
        def f(a, b):
            wide = i64(a) * 0x123456789 - 5
            return *divmod(wide, b or 1), u64(wide) // 1000003, wide << b % 70, wide >> b % 70
    """,
    "one copy of a helper": """
        @ttc.func(inline=False)
        def mix(x, k):
            trace(1)
            return x * k + 1, x < k
        def f(a, b):
            return (*mix(a, 3), *mix(b, 5), *mix(7, a))
    """,
    "repeated code that calls a helper with repeated code": """
        @ttc.func(inline=False)
        def helper(n):
            for k in ttc.unroll(range(4)):
                for word in ttc.unroll(range(6)):
                    trace(word)
                trace(20 + k)
        def f(a, b):
            for k in ttc.unroll(range(4)):
                for word in ttc.unroll(range(30, 36)):
                    trace(word)
                helper(0)
                trace(40)
                trace(50 + k)
            return a
    """,
    "membership and zip": """
        def f(a, b):
            total = 0
            for x, y in zip(range(a, 20, 3), range(9, b, -2)):
                total = total * 7 + x * y
            tests = a in range(1, 9, 2), b not in {0, 2}, any(n > a for n in (b, 2))
            return total, *tests, len(range(a, b))
    """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_agrees_with_cpython(tmp_path, name):
    outline = ("repeated-code",) if "repeated code" in name else ()
    compiled = Compiled(tmp_path, PROGRAMS[name], ("int", "int"), watcher=True, outline=outline)
    for arguments in [(3, 1), (0, 0), (9, 2), (7, 12), (-4, -3), (2, -1)]:
        results, trace = cpython.run(PROGRAMS[name], ("int", "int"), arguments)
        assert compiled(*arguments) == (results, trace, None), arguments


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("10 // n", "ZeroDivisionError"),
        ("10 % n", "ZeroDivisionError"),
        ("1 << n - 1", "negative shift count"),
        ("(4, 5, 6)[n - 4]", "IndexError"),
        ("ttc.array(int, 4)[4 - n] = 1", "IndexError"),
        ("for i in range(0, 3, n): pass", "must not be zero"),
        ("assert n > 0", "assert n > 0"),
        ("assert n, 'no tiles'", "no tiles"),
    ],
)
def test_the_watcher_faults_where_python_raises(tmp_path, statement, message):
    program = f"def f(n):\n    {statement}\n    return 1"
    compiled = Compiled(tmp_path, program, ("int",), watcher=True)
    assert compiled(1) == ((1,), (), None)
    said, line = compiled(0).fault
    assert message in said
    assert line == 2


def test_an_assert_leaves_nothing_when_the_watcher_is_off(tmp_path):
    checked = Compiled(tmp_path, "def f(n):\n    assert n * n > 5\n    return n", ("int",))
    plain = Compiled(tmp_path, "def f(n):\n    return n", ("int",))
    assert checked.executable.segments == plain.executable.segments


def test_a_range_stays_a_loop_and_unroll_does_not(tmp_path):
    def text(loop, word):
        program = f"def f():\n    for i in {loop}:\n        trace({word})\n    return 0"
        return Compiled(tmp_path, program).variant.cores["ncrisc"].text

    assert text("range(3)", 1) == text("range(300)", 1)
    assert text("ttc.unroll(range(300))", "i") == text("ttc.unroll(range(3))", "i") + 297 * 4


def test_a_rolled_loop_and_an_outlined_helper_give_the_same_results(tmp_path):
    program = """
        def step(x, k):
            return ((x * 31 + k) ^ (x >> 3) ^ k) + (x & k) - (x | k)
        def f(x):
            for k in ttc.unroll(range(2, 40, 3)):
                x = step(x, k)
            return x
    """
    plain = Compiled(tmp_path, program, ("int",))
    found = {each.option: each for each in plain.variant.shrinkable if each.name in ("", "step")}
    assert (found["roll"].copies, found["outline"].copies) == (13, 13)
    for options in ({"roll": (f"program.py:{found['roll'].line}",)}, {"outline": ("step",)}):
        smaller = Compiled(tmp_path, program, ("int",), **options)
        assert smaller.variant.cores["ncrisc"].text < plain.variant.cores["ncrisc"].text
        assert smaller(12345).results == cpython.run(program, ("int",), (12345,))[0]


def test_an_array_is_read_at_the_width_that_it_was_written(tmp_path):
    program = "def f(a, b):\n    t = ttc.array(u32, 8)\n    t[a] = b\n    return t[b] >> 16"
    text = Compiled(tmp_path, program, ("int", "int")).executable.segments[0].data
    names = {decode(word).name for (word,) in struct.iter_unpack("<I", text)}
    assert "lw" in names and not names & {"lh", "lhu", "lb", "lbu"}


@pytest.mark.parametrize(
    ("arch", "accesses"),
    [("wormhole", "sh lhu lw lw lbu"), ("blackhole", "sh lw lbu")],
)
def test_no_load_through_a_pointer_passes_a_store_that_it_overlaps(tmp_path, arch, accesses):
    """On Wormhole a load waits only for a store that starts at the same byte."""
    program = (
        "def f():\n    Ptr[u16](0x4000)[1] = 5\n    return Ptr[int](0x4000)[0] + Ptr[u8](0x4000)[3]"
    )
    text = Compiled(tmp_path, program, arch=arch).executable.segments[0].data
    names = [decode(word).name for (word,) in struct.iter_unpack("<I", text)]
    found = [name for name in names if name in ("sh", "lh", "lhu", "lw", "lbu")]
    assert " ".join(found).replace("lh ", "lhu ") == accesses
