"""A random expression on constants has CPython's value, or is refused. It never crashes."""

import math
import os
import random
from pathlib import Path

import pytest

import ttc
from ttc.abi.archs import ARCHS
from ttc.frontend.evaluator import imports
from ttc.frontend.evaluator.entry import evaluating
from ttc.frontend.evaluator.state import Shared
from ttc.frontend.sources import Sources
from ttc.frontend.values import is_plain
from ttc.lang.intrinsics import Target
from ttc.options.compiling import CompileOptions

COUNT = int(os.environ.get("GENERATED_CONSTANTS", "3000"))
ATOMS = """0 1 2 -3 7 True False None 0.5 -2.0 '' 'a' 'ab' '12' () (1,) (2,1,3) (0,'a') [] [1,2]
    [(1,2),(3,4)] {} {'a':1} {1:2,0:[3]} range(3) range(5,0,-2) int abs"""
FUNCTIONS = """abs all any bin bool chr divmod enumerate float hex int len list max min ord pow
    range reversed round sorted str sum tuple zip math.prod math.fsum math.gcd math.dist"""
METHODS = "count index get items keys values split startswith upper bit_length is_integer"
OPERATORS = "+,-,*,/,//,%,<<,>>,&,|,==,!=,<,>=,in,not in,is,and,or"
FORMS = """\
{function}({a})
{function}({a})
{function}({a}, {b})
{function}(*{a})
({a}).{method}()
({a}).{method}({b})
({a} {operator} {b})
({a} {operator} {b})
(not {a})
(-{a})
({a} if {b} else {c})
({a})[{b}]
({a})[{b}:{c}]
({a})[::{b}]
({a}, {b})
[*{a}, {b}]
{{{a}: {b}}}
{{**{a}, 1: {b}}}
[(x, {b}) for x in {a} if x]
{{x: y for x, y in {a}}}
{function}(x for x in {a})
isinstance({a}, (int, tuple))
isinstance({a}, (list, str, range))
(lambda x, y={b}: (y, x))({a})
"""


def expression(pick, depth):
    if depth == 0:
        return pick(ATOMS.split())
    parts = {name: expression(pick, pick([0, depth - 1])) for name in "abc"}
    names = {"function": FUNCTIONS.split(), "method": METHODS.split()}
    names["operator"] = OPERATORS.split(",")
    return pick(FORMS.splitlines()).format(**parts, **{k: pick(v) for k, v in names.items()})


def folded(text):
    source = f"import math\nVALUE = {text}\n".encode()
    sources = Sources(Path("k.py"), read=lambda _: source, folders=())
    with evaluating(
        Shared(sources, CompileOptions()), Target(ARCHS["wormhole"], "brisc"), sources.main
    ) as cx:
        return imports.member(cx, sources.main, "VALUE")


def under_cpython(text):
    try:
        return repr(eval(text, {"math": math}))
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        return type(error)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_generated_constants_agree_with_cpython():
    pick, values = random.Random(0).choice, {}
    for text in (expression(pick, pick([1, 2, 3])) for _ in range(COUNT)):
        try:
            value = folded(text)
        except ttc.Error:
            continue
        if is_plain(value):
            values[text] = repr(value)
    assert len(values) > COUNT // 10
    assert values == {text: under_cpython(text) for text in values}
