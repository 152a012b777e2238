"""The IR itself: the verifier's rules, and what each pass leaves."""

import ast
import gc
import sys
import textwrap
from pathlib import Path

import pytest

import ttc
from support.backends import ARCHES
from ttc.frontend.consts import variants
from ttc.frontend.evaluator import memo
from ttc.frontend.kernels import find_kernels
from ttc.frontend.lower import lower_kernel
from ttc.frontend.sources import SourceFile, Sources
from ttc.ir import nodes as ir
from ttc.ir.verifier import InvalidIR, verify
from ttc.options.compiling import CompileOptions
from ttc.options.model import Options
from ttc.passes.engine_init import place_engine_init
from ttc.pipeline.dump import dump
from ttc.pipeline.objects import run_passes
from ttc.pipeline.products import Job
from ttc.pipeline.source import Target
from ttc.support.installation import package_folder

KERNELS = sorted(Path(package_folder("kernels")).glob("[!_]*.py"))
KERNEL = """\
import ttc
from ttc.chips.isa import NOP
from ttc.lang.intrinsics import require

def small(x):
    return x + 1

def large(x):
    return ((x * 31 + 7) ^ (x >> 3)) * (x & 5) - (x | 9)

def set_up():
    NOP()

@ttc.kernel
def k(n: int):
    @ttc.reader
    def run():
        out = ttc.Ptr[int](0x40000)
"""


@pytest.mark.parametrize("path", KERNELS, ids=lambda path: path.stem)
def test_the_library_gives_valid_ir(path):
    """The chips and the watcher take turns, to keep this quick."""
    sources, turn = Sources(path), KERNELS.index(path)
    options = CompileOptions(ARCHES[turn % 2], watcher=turn % 4 > 1)
    for info in find_kernels(sources):
        program = lower_kernel(sources, info.name, variants(info, {}, False)[0], options)
        assert not program.interface.warnings
        for module in program.modules.values():
            verify(module)
            place_engine_init(module)
            verify(module)


METAL_AND_WARNINGS = """
import ttc
from ttc import CB, Const, Local, bf16, fp32, metal
from ttc.math import bcast_rows, row_max

@ttc.kernel
def k(n: int, *, PAD: Const[int] = 0):
    if PAD:
        padding = Local(fp32, (PAD, 1))
    x, z = CB(bf16), CB(bf16)
    top, unfilled = Local(bf16, (1, 1)), Local(bf16, (1, 1))

    @ttc.compute
    def run():
        with x.wait() as a, z.reserve() as b:
            top.store(row_max(a))
            b.store(a - bcast_rows(top) + unfilled / 3)
            unfilled.store(n)
        metal.tile_regs_acquire()
        metal.copy_tile(x, 0, 0)
"""


def test_recorded_calls_of_the_library_give_what_evaluating_them_does(tmp_path, monkeypatch):
    def build(path, consts, **options):
        sources = Sources(path)
        (info,) = find_kernels(sources)
        chosen = variants(info, consts, False)[0]
        program = lower_kernel(sources, info.name, chosen, CompileOptions(**options))
        code = [run_passes(module)[0] for module in program.modules.values()]
        return program.interface, program.shrinkable, code

    def builds():
        add, matmul, softmax = (
            KERNELS[0].with_name(f"{x}.py") for x in ("add", "matmul", "softmax")
        )
        moved, warned = tmp_path / "moved.py", tmp_path / "warned.py"
        moved.write_text(f"\n\n{add.read_text()}")
        warned.write_text(METAL_AND_WARNINGS)
        return [
            *(build(warned, {"PAD": pad}) for pad in (0, 1)),
            *(build(matmul, {"FIDELITY": fidelity}) for fidelity in (2, 4)),
            *(build(path, {}, watcher=True) for path in (add, moved)),
            *(build(add, {"DEPTH": depth}) for depth in (2, 3)),
            build(softmax, {}),
        ]

    with monkeypatch.context() as patch:
        patch.setattr(memo, "remembered", lambda cx, function, values, evaluate, *_: evaluate())
        evaluated = builds()
    assert {warning.code for warning in evaluated[0][0].warnings} == {"E0218", "E0358"}
    monkeypatch.setattr(memo, "_CALLS_BEFORE_COMPARING", 0)
    monkeypatch.setattr(memo, "_CALLS_BEFORE_RECORDING", 0)
    monkeypatch.setattr(memo, "_calls", memo._Calls())  # with room, whatever ran before
    assert builds() == evaluated
    with monkeypatch.context() as patch:
        patch.setattr(memo, "_record", None)  # so all that can be a copy is now one
        assert builds() == evaluated
    monkeypatch.setattr(memo, "_MOST_SLOTS", 5000)  # so it forgets in the middle of a build
    monkeypatch.setattr(memo, "_calls", memo._Calls())
    assert build(tmp_path / "warned.py", {"PAD": 0}) == evaluated[0]


def test_a_build_leaves_the_interpreters_settings_alone(monkeypatch):
    changes = []
    for module, name in (gc, "set_threshold"), (gc, "disable"), (sys, "setswitchinterval"):
        monkeypatch.setattr(module, name, lambda *_, name=name: changes.append(name))
    assert ttc.build("ttc.kernels.add", cache=False).ok
    assert changes == []


def test_the_library_parses_function_by_function_as_it_does_whole():
    offered = [Path(package_folder(f"{name}.py")) for name in ("math", "metal", "names")]
    for path in [*offered, *Path(package_folder("firmware")).rglob("*.py")]:
        file = SourceFile(path, path.name, path.read_bytes(), "ttc.firmware")
        for node in [node for node in ast.walk(file.tree) if isinstance(node, ast.FunctionDef)]:
            file.body_of(node)
        ours, whole = list(ast.walk(file.tree)), list(ast.walk(ast.parse(file.text)))
        assert ast.dump(ours[0]) == ast.dump(whole[0]), path
        assert [getattr(n, "lineno", 0) for n in ours] == [getattr(n, "lineno", 0) for n in whole]


SITE = ir.DebugLoc("f", "f.py", 3, 0, None)
ONE, YES = ir.Literal(ir.INT, 1), ir.Literal(ir.BOOL, 1)
VALUE, VARIABLE = ir.Value(ir.INT), ir.Variable(ir.INT)
DEFINE, USE = ir.Op(SITE, VALUE, "add", (ONE, ONE)), ir.Store(SITE, ONE, VALUE)
LEAVE = ir.Break(SITE, 1, [])


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ([DEFINE, DEFINE], "assigned twice"),
        ([ir.If(SITE, YES, [DEFINE], []), USE], "every path"),
        ([ir.Scope(1, [ir.If(SITE, YES, [LEAVE], []), DEFINE]), USE], "every path"),
        ([ir.Load(SITE, VALUE, VARIABLE)], "every path"),
        ([ir.Scope(1, []), LEAVE], "outside its scope"),
        ([ir.Op(SITE, VALUE, "add", (ONE, YES))], "wrong types for add"),
        ([ir.Store(SITE, VARIABLE, YES)], "wrong width"),
        ([ir.If(SITE, ONE, [], [])], "no bool"),
        ([ir.Store(SITE, ONE, ir.Literal(ir.U8, 256))], "exceeds its type"),
        ([ir.Call(SITE, (), ir.Function("g", SITE, "shared"), ())], "before its caller"),
        ([ir.Return(SITE, ())], "not the last"),
    ],
)
def test_the_verifier_refuses(body, problem):
    function = ir.Function("f", SITE, "exported")
    function.body = [*body, ir.Return(SITE, ())]
    with pytest.raises(InvalidIR, match=f"f.py:3: .*{problem}"):
        verify(ir.Module((function,)))


def dumped(folder, body):
    """The reader's code after each pass."""
    target = Target("k.py", "k", KERNEL + textwrap.indent(body, " " * 8))
    dump(Job(target, Options()), folder)
    files = folder.glob("ncrisc.*")
    return {path.stem.split("-", 1)[1]: path.read_text(errors="replace") for path in files}


def test_a_helper_is_inlined_only_where_that_is_smaller(tmp_path):
    code = dumped(tmp_path, "for i in (0, 1, 2):\n    out[i] = large(small(out[i]))")
    assert "inlined @small(" in code["inlining"]
    assert "inlinable @large(" in code["inlining"]
    assert code["emit"].count('call i32 @"large"') == 3
    assert '@"small"' not in code["emit"]


def test_a_common_subexpression_is_computed_once_on_each_path(tmp_path):
    code = dumped(tmp_path, "out[0] = n * 3\nif n:\n    out[1] = n * 3 + n * 5\nout[2] = n * 5")
    assert (code["inlining"].count("= mul"), code["emit"].count("= mul")) == (4, 3)


def test_engine_init_moves_before_the_loop(tmp_path):
    code = dumped(tmp_path, "for i in range(n):\n    require('mode', set_up)\n    out[i] = 0")
    assert "require 'mode' = @set_up" in code["front-end"].partition("loop:")[2]
    before, _, inside = code["engine-init"].partition("loop:")
    assert "call @set_up()" in before
    assert "set_up" not in inside


def test_llvm_ir_has_its_placeholders_and_lines_in_comments(tmp_path):
    code = dumped(tmp_path, "NOP()")
    for name in ("emit", "optimise", "finish"):
        assert f"; NOP  ; k.py:{KERNEL.count(chr(10)) + 1}" in code[name]
    assert code["codegen"].startswith("\x7fELF")
