"""The checks that the host can make before a launch, against what the kernel does on QEMU."""

import json
import struct
import textwrap
from random import Random

import pytest

from support.emulator import PRELUDE, Compiled, needs_qemu
from support.programs import NUMBERS, PARAMETERS, Writer
from ttc.abi.archs import ARCHS
from ttc.frontend.lower import lower_kernel
from ttc.frontend.sources import Sources
from ttc.ir import nodes as ir
from ttc.ir.preconditions import Preconditions, first_failure
from ttc.ir.verifier import verify
from ttc.options.compiling import CompileOptions
from ttc.passes.preconditions import PreconditionFinder
from ttc.support.records import revive

SITE = ir.DebugLoc("f", "f.py", 1, 0, None)
KERNEL = """\
import ttc
from ttc import Ptr, ensure

def positive(n):
    ensure(n > 0, "{0} is not positive", n)

def halved(n):
    if n % 2:
        return n
    return n // 2

@ttc.kernel
def k(a: int, b: int):
    @ttc.reader
    def run():
"""


def extract(path, name):
    """The preconditions as the cache would give them back, and the checks left on the device."""
    program = lower_kernel(Sources(path), name, {}, CompileOptions(watcher=True))
    start = ir.Function("start", SITE, "inlinable")
    start.body = [ir.Return(SITE, (ir.Literal(ir.INT, ARCHS["wormhole"].config.start),))]
    finder, left = PreconditionFinder(start, program.interface.argument_bytes), []
    for module in program.modules.values():
        finder.add(module, remove=True)
        verify(module)
        statements = (s for function in module.functions for s in ir.statements_in(function.body))
        marks = (s.placeholder for s in statements if isinstance(s, ir.RawInstruction))
        left += [mark.label for mark in marks if mark.routine in ("check", "fault")]
    return revive(Preconditions, json.loads(json.dumps(finder.result()))), left


@pytest.mark.parametrize(
    ("body", "failing", "is_left"),
    [
        ("ensure(a < b, 'm')", [(1, 1), (2, 1), (2, 2)], False),
        ("assert a == 1 or b == 1", [(2, 2)], False),
        ("if a > 1:\n    positive(b - 1)", [(2, 1)], False),
        ("if a == 1:\n    return\nensure(b == 1, 'm')", [(2, 2)], False),
        ("ensure(halved(a) + halved(3 * b) == 4, 'm')", [], False),
        ("ensure(halved(a + 2) == (0, 3, 2)[b % 3], 'm')", [(1, 2), (2, 1)], False),
        ("for i in range(a - 1):\n    ensure(b == 1, 'm')", [(2, 2)], False),
        ("for i in ttc.my_share(a):\n    pass\nensure(b == 1, 'm')", [(1, 2), (2, 2)], False),
        ("x = 10 // (a - b)", [(1, 1), (2, 2)], False),
        ("for i in range(a):\n    ensure(i < b, 'm')", [], True),
        (
            "for i in range(a):\n    pass\nelse:\n    i = 1\nensure(i == b, 'm')",
            [(1, 2), (2, 2)],
            False,
        ),
        ("n = 0\nfor i in range(a):\n    n += 1\nensure(n == b, 'm')", [], True),
        ("if ttc.core()[0] == 7:\n    ensure(a == 1, 'm')", [], True),
        ("if ttc.core()[0] == 0:\n    return\nensure(a == 1, 'm')", [], True),
        ("if a == 1:\n    if ttc.core()[0]:\n        return\nensure(b == 1, 'm')", [(2, 2)], True),
        ("ensure(a == 1 and Ptr[int](0x40000)[0] == 1, 'm')", [], True),
        ("positive(a - 1)\npositive(Ptr[int](0x40000)[0])", [(1, 1), (1, 2)], True),
        ("for n in (a - 1, ttc.core()[0]):\n    positive(n)", [(1, 1), (1, 2)], True),
    ],
)
def test_what_the_host_decides(tmp_path, body, failing, is_left):
    path = tmp_path / "k.py"
    path.write_text(KERNEL + textwrap.indent(body, " " * 8))
    preconditions, left = extract(path, "k")
    pairs = [(a, b) for a in (1, 2) for b in (1, 2)]
    assert [p for p in pairs if first_failure(preconditions, struct.pack("<2i", *p))] == failing
    assert bool(left) == is_left


def test_a_failure_has_its_message_values_and_line(tmp_path):
    path = tmp_path / "k.py"
    path.write_text(KERNEL + " " * 8 + "ensure(a > 0, 'got {0} on {1}', a, ttc.core()[0])")
    failure = first_failure(extract(path, "k")[0], struct.pack("<i", -5))
    assert failure == ("got {0} on {1}", (-5, "?"), "k.py", KERNEL.count("\n") + 1)


@needs_qemu
@pytest.mark.parametrize("seed", range(12))
def test_generated_checks_fail_on_the_host_as_on_qemu(tmp_path, seed):
    """Never an alarm that the device does not raise, and none missed of a check that is removed."""
    random = Random(seed)
    writer, lines = Writer(random, memory=False), [f"def f({', '.join(PARAMETERS)}):"]
    for number in range(6):
        lines += writer.block(PARAMETERS, 1, "return 0") if number % 3 == 2 else []
        condition = " or ".join(writer.test(PARAMETERS, 2) for _ in range(2))
        lines += [f"    assert {condition}, 'check {number}'"]
    compiled = Compiled(
        tmp_path, "\n".join(lines) + "\n    return 0", PARAMETERS.values(), watcher=True
    )
    preconditions, left = extract(tmp_path / "program.py", "harness")
    assert preconditions.checks
    for _ in range(8):
        arguments = [random.choice(NUMBERS) for _ in PARAMETERS]
        sizes = (parameter.size for parameter in compiled.variant.interface.parameters)
        words = (
            (n % 256**size).to_bytes(size, "little")
            for n, size in zip(arguments, sizes, strict=True)
        )
        failure, fault = first_failure(preconditions, b"".join(words)), compiled(*arguments).fault
        if not (fault and fault[0] in left):
            said = failure and (failure.message, failure.line - PRELUDE.count("\n"))
            assert said == fault
