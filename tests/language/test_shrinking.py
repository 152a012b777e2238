"""--roll and --outline are offered only where they cannot change a result."""

import textwrap

import pytest

import ttc

KERNEL = """\
import ttc
from ttc import Local, Ptr, bf16, u8

def helper(block, k):
    block.store(block / k)

@ttc.kernel
def k(n: int, small: u8):
    x = Local(bf16)
    @ttc.compute
    def work():
        out, total = Ptr[int](0x40000), 0
        x.store(1)
        for i in ttc.unroll(range(1, 5)):
{body}
        {after}
"""


def build(tmp_path, body, after="pass", **options):
    source = KERNEL.format(body=textwrap.indent(body, " " * 12), after=after)
    (tmp_path / "k.py").write_text(source)
    (variant,) = ttc.build(tmp_path / "k.py", **options).variants
    return variant


@pytest.mark.parametrize(
    ("body", "after", "offered"),
    [
        ("out[i] = i * 1000 % 7", "pass", True),
        ("out[i] = i * 10**6 * 10**6 % 7", "pass", False),
        ("out[i] = small + i", "pass", True),
        ("out[i] = (i << ttc.i64(n)) % 7", "pass", False),
        ("out[i] = (0x80000000 >> 20 + i) - 5000 < 0", "pass", False),
        ("total += i", "out[0] = total * 10**6 * 10**6 % 7", False),
        ("x.store(x * i / 3)", "pass", True),
        ("x.store(x / n)", "pass", True),
        ("x.store(x / i)", "pass", False),
        ("x.store(x ** i)", "pass", False),
    ],
)
def test_which_loops_may_be_rolled(tmp_path, body, after, offered):
    options = {each.option for each in build(tmp_path, body, after).shrinkable}
    assert ("roll" in options) == offered


def test_an_outlined_helper_keeps_a_constant_that_it_divides_tiles_by(tmp_path):
    def math_text(body, **options):
        return build(tmp_path, body, outline=("helper",), **options).cores["trisc1"].text

    assert math_text("helper(x, 3)") < math_text("helper(x, n)") - 40  # no reciprocal is computed


@pytest.mark.parametrize(
    ("body", "after", "says"),
    [
        ("out[i] = i * 1000 % 7 + 0xFFB20000 % 9", "pass", None),
        ("out[i] = small * i", "pass", None),
        ("out[i] = i * 2**30 // 1000", "pass", "k.py:15 has a constant that a 32-bit `int`"),
        ("total += i", "out[0] = total * 2**30 // 1000", "k.py:16 has a constant"),
        ("out[i] = (small if i < 9 else n) * 2", "pass", "from `u8` to `int`"),
        ("out[i] = (0.1 if i < 2 else 0.5) < 0.1000000001", "pass", "32-bit `float`"),
        ("x.store(x / i)", "pass", "in another way for a constant"),
    ],
)
def test_a_roll_that_may_change_a_result_is_warned_of(tmp_path, body, after, says):
    warnings = build(tmp_path, body, after, roll="k.py:14").interface.warnings
    assert [(w.code, says in w.message) for w in warnings] == ([("E0216", True)] if says else [])
