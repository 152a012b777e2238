"""Wrong programs. The line that the error must point at ends with `#!` and the error's code."""

import ast
import re
import textwrap

import pytest

import ttc
from support.command import ttc as command
from ttc.frontend.consts import variants
from ttc.frontend.kernels import find_kernels
from ttc.frontend.lower import lower_kernel
from ttc.frontend.sources import Sources
from ttc.options.compiling import CompileOptions

HEADER = "import math, os, ttc\nfrom ttc import CB, Const, Ptr, Tensor, bf16, i64, u8, u32\n"


def lower(path, **options):
    sources = Sources(path)
    (info,) = find_kernels(sources)
    return lower_kernel(sources, info.name, variants(info, {}, False)[0], CompileOptions(**options))


def in_thread(body, top=""):
    kernel = "@ttc.kernel\ndef k(n: int, w: u32, x: float):\n    @ttc.reader\n    def load():\n"
    return textwrap.dedent(top) + "\n" + kernel + textwrap.indent(textwrap.dedent(body), " " * 8)


def check(tmp_path, source, says):
    path = tmp_path / "k.py"
    path.write_text(source := HEADER + textwrap.dedent(source) + "\n")
    with pytest.raises(ttc.Error) as caught:
        lower(path)
    marker = re.search(r"#! (E\d+)", source)
    found = caught.value.diagnostic
    assert (found.code, found.span.line) == (marker[1], source.count("\n", 0, marker.start()) + 1)
    assert says in str(caught.value)


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("if n:\n    a = 1\nb = a  #! E0202", "not assigned on every path"),
        ("for i in range(n):\n    pass\nb = i  #! E0202", "not assigned on every path"),
        ("n += 1  #! E0202", "read before it is assigned"),
        ("for i in range(3):\n    b = a  #! E0202\n    a = i", "`a`"),
        ("count = 1\nb = cuont  #! E0201", "did you mean `count`?"),
        ("exp = 1\nb = epx  #! E0201", "did you mean `exp`?"),
        ("ttc.my_shares(4)  #! E0201", "did you mean `my_share`?"),
        ("ttc.metal.exp_tile_int(0)  #! E0201", "did you mean `exp_tile`?"),
        ("ttc.metal.exp_tile_inti()  #! E0201", "did you mean `exp_tile_init`?"),
        ("b = x < n  #! E0206", "can be compared"),
        ("b = exp(n)  #! E0201", "from ttc.math import exp"),
        ("b = n + w  #! E0205", "cast"),
        ("b = n < w  #! E0205", "cast"),
        ("b: u32 = n  #! E0205", "`u32(...)`"),
        ("b = n if n else w  #! E0212", "one path"),
        ("b = x * 2  #! E0206", "no float unit"),
        ("b = n / 2  #! E0206", "`//`"),
        ("b = n * 0.5  #! E0206", "no float unit"),
        ("b = math.sqrt(n)  #! E0206", "no float unit"),
        ("b = n ** -1  #! E0206", "no float unit"),
        ("b = 2 ** n  #! E0207", "1 << n"),
        ("b = n // 2**40  #! E0213", "i64"),
        ("b = n // 0  #! E0210", "ZeroDivisionError"),
        ("b = (1, 2)[2]  #! E0210", "IndexError"),
        ("a, b = 1, 2, 3  #! E0210", "3 values into 2"),
        ("b = math.sqrt(-1)  #! E0210", "ValueError"),
        ("for i in ttc.unroll(range(n)):  #! E0207\n    pass", "compile time"),
        ("for i in range(4 / 2):  #! E0204\n    pass", "`//`"),
        ("b = 'a' if n else 'b'  #! E0212", "only numbers"),
        ("b = [1]\nb.append(2)  #! E0211", "cannot change"),
        ("b = [1]\nb[0] = 2  #! E0203", "ttc.array"),
        ("b = [1]\nb += [2]  #! E0203", "cannot change"),
        ("b = zip((1,), (2,))  #! E0203", "use it up"),
        ("b = open('f')  #! E0203", "Python's `open`"),
        ("b = ttc.bf16.__class__  #! E0211", "no attribute"),
        ("b = min(n, 2, key=abs)  #! E0208", "min"),
        ("cb = CB(bf16)  #! E0115", "above the threads"),
        ("with ttc.zone('a,b'):  #! E0116\n    pass", "--profile"),
        ("Ptr[u32](-4)[0] = 1  #! E0210", "0xfffffffc"),
        ("print(f'{n:q}')  #! E0210", "format code"),
        ("assert nn > 0  #! E0201", "`nn`"),
        ("break  #! E0102", "outside loop"),
        ("def g(a, a): pass  #! E0102", "duplicate"),
        ("for i in (k for k in (1, 2)): pass  #! E0203", "square brackets"),
        ("b = (lambda pairs: 1)(zip((1,), (2,)))  #! E0203", "use it up"),
        ("b = [reversed((1, 2))]  #! E0203", "use it up"),
        ("b = len(zip((1,), (2,)))  #! E0210", "TypeError"),
        ("b = iter((1, 2))  #! E0203", "Python's `iter`"),
        ("b = math.prod(('a', 10**9))  #! E0204", "takes numbers"),
        ("b = {1: 2}.keys() == (1,)  #! E0203", "cannot be compared"),
        ("b = round(1, 'a')  #! E0210", "TypeError"),
        ("b = round(1, cx=1)  #! E0210", "TypeError"),
        ("b = Ptr[u32](n) == 0  #! E0203", "cannot be compared"),
        ("if os.environ['MODE'] == 'fast': pass  #! E0105", "`os.environ`"),
        ("if os.name: pass  #! E0105", "`os.name`"),
        ("b = os.altsep is None  #! E0105", "`os.altsep`"),
        ("b = isinstance(os.sep, str)  #! E0105", "`os.sep`"),
        ("b = 0\nprint(b := n)\nc = b  #! E0202", "leave no code"),
        ("def g(): return os  #! E0202\ng()\nos = 1", "before it is"),
        ("ttc.rsqrt(n)  #! E0201", "`ttc.math.rsqrt`"),
        ("load()  #! E0114", "starts by itself"),
    ],
)
def test_an_error_in_a_thread(tmp_path, body, says):
    check(tmp_path, in_thread(body), says)


@pytest.mark.parametrize(
    "body",
    [
        "for i in ttc.unroll(range(10**6)):  #! E0103\n    pass",
        "b = 2**10**9  #! E0103",
        "b = 1 << 10**9  #! E0103",
        "b = 'a' * 10**9  #! E0103",
        "b = (0,) * 10**30  #! E0103",
        "b = math.factorial(10**9)  #! E0103",
        "b = f'{1:1000000000}'  #! E0103",
        "b = tuple(range(10**30))  #! E0103",
        "b = ttc.array(u32, 10**9)  #! E0103",
        "b = 7\nfor i in ttc.unroll(range(99)): b = b * b  #! E0103",
        "b = ()\nfor i in ttc.unroll(range(99)): b = (b, b)  #! E0103",
        "b = {}\nfor i in ttc.unroll(range(99)): b = {1: (b, b)}  #! E0103",
        "b = f'{n}'\nfor i in ttc.unroll(range(99)): b = f'{b}{b}'  #! E0103",
        "b = (n,)\nfor i in ttc.unroll(range(99)): b = tuple(zip(b, b))  #! E0103",
        "b = round(1, ndigits=-(10**9))  #! E0103",
        pytest.param(f"b = n or 0x{'f' * 5000}  #! E0103", id="a long literal"),
        "b = " + "-" * 500 + "n  #! E0103",
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, body):
    check(tmp_path, in_thread(body), "E0103")


@pytest.mark.parametrize(
    ("top", "says"),
    [
        ("N = int(os.getenv('N', '2'))  #! E0105", "-D"),
        ("import numpy as np\nN = np.prod([2, 3])  #! E0105", "numpy.prod"),
        ("from helpres import f\nN = f()  #! E0104", "helpres.f"),
        ("N = 1\nfor N in range(3): pass  #! E0106", "only running"),
        ("N = 1\nif __name__ == '__main__':\n    N = 2  #! E0106", "only running"),
        ("N = 1\ndef grow():\n    global N  #! E0106\n    N += 1", "only running"),
        ("N = [1]\nN.append(2)  #! E0106", "only running"),
        ("N = sorted((1,))\nM = N  #! E0106\nM += [2]", "only running"),
        ("N = {'a': [1]}\nN['a'].append(2)  #! E0106", "only running"),
        ("N = []\ndef fill(items): items.append(1)\nfill(N)  #! E0106", "as a tuple"),
        ("N = ([],)\nfor row in N: row.append(1)  #! E0106", "only running"),
        ("N = 1\nif (N := 2): pass  #! E0106", "only running"),
        ("N = 1\nM = [N := k for k in (2,)]  #! E0106", "only running"),
        ("from helpres import M\nN = range(M)  #! E0104", "no file beside the kernel"),
        ("N = M + 1  #! E0202\nM = 1", "move its definition up"),
        ("N = CB(bf16)  #! E0207", "move it into the kernel"),
        ("class N: pass  #! E0203", "`class`"),
        ("def f(k):\n    return f(k - 1) if k else 0  #! E0209\nN = f(3)", "calls itself"),
        ("def f():\n    while True: pass  #! E0103\nN = f()", "steps"),
        ("def f():\n    return 1\n    yield  #! E0203\nN = f()", "`yield`"),
        ("def f(depth): return depth\nN = f(dept=1)  #! E0208", "did you mean `depth`?"),
        ("N = (1,  #! E0102", "never closed"),
    ],
)
def test_an_error_at_the_top_of_the_file(tmp_path, top, says):
    check(tmp_path, in_thread("b = N", top), says)


@pytest.mark.parametrize(
    ("source", "says"),
    [
        ("@ttc.kernal  #! E0201\ndef k(): pass", "did you mean `kernel`?"),
        ("@ttc.kernel(gird=(1, 1))  #! E0208\ndef k(): pass", "did you mean `grid`?"),
        ("@ttc.kernel(grid=(0, 1))  #! E0113\ndef k(): pass", "positive"),
        ("@ttc.kernel\ndef k(a): pass  #! E0111", "a: Tensor"),
        ("@ttc.kernel\ndef k(N: Const[int]): pass  #! E0111", "keyword-only"),
        ("@ttc.kernel\ndef k(a: Tensor = None): pass  #! E0111", "a: Tensor | None = None"),
        ("@ttc.kernel\ndef k(a: 'int | None' = None): pass  #! E0111", "only a tensor"),
        ("@ttc.kernel\ndef k(a: u8 = 256): pass  #! E0111", "does not hold this default"),
        ("@ttc.kernel\ndef k(a: int = 0.5): pass  #! E0111", "does not hold this default"),
        ("@ttc.kernel\ndef k(*, N=2): pass  #! E0111", "N: Const[int]"),
        ("@ttc.kernel\ndef k(*, N: Const[int] = 'two'): pass  #! E0112", "Const[int]"),
        (
            "@ttc.sweep(DEPHT=[1])  #! E0113\n@ttc.kernel\ndef k(*, DEPTH: Const[int] = 1): pass",
            "DEPTH",
        ),
        (
            "@ttc.sweep(A=range(100), B=range(100))  #! E0103\n@ttc.kernel\n"
            "def k(*, A: Const[int] = 1, B: Const[int] = 1): pass",
            "4,096 variants",
        ),
        ("@ttc.kernel\ndef k():\n    @ttc.reader\n    def a(): return 1  #! E0114", "nothing"),
        ("@ttc.kernel\ndef k(n: int):\n    if n:\n        return  #! E0115", "each thread"),
        ("@ttc.kernel\ndef k(*, N: Const[u8] = 256): pass  #! E0112", "Const[u8]"),
        ("@ttc.kernel\ndef k():\n    print(1)  #! E0115", "@ttc.reader"),
        ("@ttc.kernel\ndef k(n: int):\n    b = ttc.Semaphore() != n  #! E0204", "`wait(n)`"),
        ("@ttc.kernel\ndef k():\n    def load(): pass  #! E0114", "put `@ttc.reader`"),
        ("@ttc.kernel\ndef k(N: Const[int] = 2): pass  #! E0111", "put `*,` before it"),
        (
            "@ttc.func(inline=False)\ndef poke(): Ptr[int](64)[0] = 1  #! E0115\n"
            "@ttc.kernel\ndef k(): poke()",
            "outside the kernel's threads",
        ),
        (
            "@ttc.kernel\ndef k(n: int):\n    for _ in (1,):\n        if n: break\n"
            "        return  #! E0115",
            "each thread",
        ),
        (
            "@ttc.kernel\ndef k(*, N: Const[int] = 1):\n    assert N > 1, f'N is {N}'  #! E0214",
            "N is 1",
        ),
        (
            "@ttc.kernel\ndef k():\n    @ttc.reader\n    def a(): pass\n"
            "    @ttc.reader  #! E0114\n    def b(): pass",
            "the first is here",
        ),
        (
            "@ttc.kernel\ndef k():\n    @ttc.compute(fidelty=2)  #! E0114\n    def a(): pass",
            "fidelity",
        ),
    ],
)
def test_an_error_in_a_kernels_outline(tmp_path, source, says):
    check(tmp_path, source, says)


WITH_BLOCKS = """\
import numpy as np
@ttc.kernel
def k(t: Tensor, n: int):
    cb, out, total = CB(bf16), CB(bf16), ttc.Local(bf16)
    @ttc.compute
    def work():
        def copy(source, target): target.store(source){helper}
        with cb.wait() as x, out.reserve() as z:
"""


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("z = x + 1  #! E0203", "`z.store(...)`"),
        ("ttc.math.exp(x)  #! E0203", "dropped"),
        ("z.store(ttc.math.exp(x) / ttc.math.row_sum(x))  #! E0362", "`bcast_cols`"),
        ("old = total * 1\nif n: total.store(x)\nz.store(old)  #! E0366", "line 12 stores into"),
        (
            "old = [-total]\nfor _ in range(n):\n  z.store(*old)  #! E0366\n  copy(x, total)",
            "`old`",
        ),
        ("copy(x, total)\nold = -total\ncopy(x, total)\nz.store(old)  #! E0366", "`total`"),
        ("out.wait()  #! E0203", "`with"),
        ("total.store(total + x)  #! E0202", "`total.store(0)`"),
        ("ttc.zone('a')  #! E0203", "`with"),
        ("ttc.metal.tile_regs_wait  #! E0203", "add `()`"),
        ("ttc.metal.sine_tile(0)  #! E0201", "docs/metal.md"),
        ("if ttc.core() == 0: pass  #! E0204", "never equal"),
        ("if x.format != 'bf16': pass  #! E0204", "without quotes"),
        ("assert (n > 5, 'too few')  #! E0203", "brackets"),
        ("total += x  #! E0202", "`total.store(...)`"),
        ("z.store(np.sqrt(x))  #! E0105", "`ttc.math.sqrt`"),
        ("z.store(x.sum(axis=1))  #! E0211", "`row_sum`"),
        ("z.store((x + 1).foo)  #! E0211", "a block expression has no"),
        ("z.store(t[0])  #! E0204", "`ttc.read("),
        ("z.store(x if n else total)  #! E0212", "on one path"),
        ("for _ in ttc.unroll(range(99)): x = x * x  #! E0365", "`Local`"),
    ],
)
def test_a_first_days_mistake_with_blocks(tmp_path, body, says):
    check(tmp_path, WITH_BLOCKS.format(helper="") + textwrap.indent(body, " " * 12), says)


def test_a_few_steps_cannot_hide_millions_of_expressions(tmp_path, monkeypatch):
    monkeypatch.setattr("ttc.ir.limits.EXPRESSIONS", 50_000)
    top = f"def f():\n    for i in range(99): max({'i, ' * 2000})  #! E0103\nN = f()"
    check(tmp_path, in_thread("Ptr[int](64)[0] = N", top), "expressions")


@pytest.mark.parametrize(("held", "refused"), [(4200, True), (1, False)])
def test_more_values_at_once_than_any_stack_holds(held, refused):
    body = f"""
    p = Ptr[int](0x30000)
    for _ in ttc.unroll(range({4200 // held // 2 or 1})):
        for value in [p[0] for _ in range({held})]:
            p[1] = value
    """
    result = ttc.build(source=HEADER + in_thread(body), limits={"ncrisc.text": "64K"})
    assert ["values at once" in each.message for each in result.diagnostics] == [True] * refused


def test_a_view_or_an_expression_of_other_blocks_outlasts_a_store(tmp_path):
    body = """
        view, other = total.T, x + 1
        total.store(0)
        for _ in range(n):
            step = total + view
            total.store(step)
            z.store(other + view)
    """
    source = WITH_BLOCKS.format(helper="") + textwrap.indent(textwrap.dedent(body), " " * 12)
    (tmp_path / "k.py").write_text(HEADER + source)
    assert lower(tmp_path / "k.py").interface.threads == {"compute": "work"}


def test_threads_may_read_one_array_but_not_pass_values_through_it(tmp_path):
    source = """
        @ttc.kernel
        def k(n: int):
            table, count = ttc.array(int, 4), ttc.array(int, 1)
            table[n] = 1
            @ttc.reader
            def load():
                count[0] += table[n]
            @ttc.writer
            def save():
                Ptr[int](64)[0] = table[n]
                Ptr[int](64)[1] = count[0]  #! E0215
    """
    check(tmp_path, source, "the reader thread writes it here")


def test_a_helper_is_checked_against_the_with_blocks_around_each_call(tmp_path):
    calls = "            copy(x, total)\n        copy(x, total)"
    check(tmp_path, WITH_BLOCKS.format(helper="  #! E0307") + calls, "popped")


def test_a_bad_call_two_helpers_deep_is_one_error_with_its_chain(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "helpers.py").write_text(
        "def scale(value, by):\n    return value * by\n\n"
        "def inner(value):\n    return 'é' and scale(value)\n\n"
        "def outer(value):\n    return inner(value) + 1\n"
    )
    (tmp_path / "k.py").write_text(HEADER + in_thread("b = outer(n)", "from helpers import outer"))
    status, _, err = command("build", "k.py")
    assert status == 2
    assert err.strip() == textwrap.dedent("""\
        error[E0208]: `scale` needs `by`
         --> helpers.py:5:20
        5 |     return 'é' and scale(value)
          |                    ^^^^^^^^^^^^
         --> helpers.py:1:1
        1 | def scale(value, by):
          | --------------------- defined here
         --> helpers.py:8:12
        8 |     return inner(value) + 1
          |            ------------ `inner` is called here
         --> k.py:8:13
        8 |         b = outer(n)
          |             -------- `outer` is called here
          = help: call it as `scale(value, by)`""")


# One statement for each construct that kernels refuse, and one program with all the others.
REFUSED = [
    "async def g():\n    async with n:\n        async for i in n: await i",
    "class C: pass",
    "del b",
    "global g",
    "nonlocal w",
    "import math",
    "from math import pi",
    "match n:\n    case 1 | [_, *_] | {1: 2} | int() | None: pass",
    "raise ValueError",
    "try: pass\nexcept Exception: pass",
    *["try: pass\nexcept* Exception: pass"] * hasattr(ast, "TryStar"),  # from Python 3.11
    "b = {1, 2}",
    "b = {c for c in (1,)}",
    "yield",
    "yield from ()",
]
ACCEPTED = """
a: int = [1 + 2][0]
a += -n if n > 0 and not w else ~+a
b, *c = [k for k in (1, 2, 3)][1:], {k: 2 for k in (1,)}, {1: 2}, sum(k for k in (1,))
def g(p, *, q=(lambda: 1)()):
    return p
while (a := g(a, q=2)) > 0:
    for _ in range(a):
        continue
    break
with ttc.zone("z"):
    if a:
        pass
assert a, f"{a:x}"
"""


@pytest.mark.parametrize("statement", REFUSED)
def test_a_refused_construct_is_an_error_at_its_line(tmp_path, statement):
    first, *rest = statement.split("\n")
    check(tmp_path, in_thread("\n".join([f"{first}  #! E0203", *rest])), "cannot use")


def test_every_construct_of_the_grammar_is_accepted_or_refused(tmp_path):
    (tmp_path / "k.py").write_text(HEADER + in_thread(ACCEPTED))
    assert lower(tmp_path / "k.py", watcher=True).interface.threads == {"reader": "load"}
    met = {type(node) for text in (ACCEPTED, *REFUSED) for node in ast.walk(ast.parse(text))}
    grammar = {*ast.stmt.__subclasses__(), *ast.expr.__subclasses__()}
    newer = {"TypeAlias", "TemplateStr", "Interpolation"}  # refused by the same default as these
    assert {kind.__name__ for kind in grammar - met} <= newer


def test_defaults_of_run_time_parameters_reach_the_interface(tmp_path):
    signature = "a: int, b: u8 = 2**7, c: float = 1, d: bool = False, t: Tensor | None = None"
    (tmp_path / "k.py").write_text(f"{HEADER}@ttc.kernel\ndef k({signature}): pass")
    found = [(p.default, p.optional) for p in lower(tmp_path / "k.py").interface.parameters]
    assert found == [(None, False), (128, False), (1.0, False), (False, False), (None, True)]
