"""The compiler reaches the device library by one table, and refuses what neither of them knows."""

import importlib
import inspect
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ttc
import ttc.metal
from support.blocks import Buffer, source
from ttc.abi.archs import ARCHS
from ttc.abi.native.memory_map import LAYOUTS, native_abi
from ttc.chips import chip, formats, isa
from ttc.frontend.library import Routine
from ttc.link.reader import read_executable
from ttc.runtime.memory import tiles

FP16 = formats.Format("fp16", 1, "float", bits=16, exponent_bits=5)
BFP2 = formats.Format("bfp2", 15, "block float", bits=2, exponent_bits=8)
BODY = "z.store(exp(a @ a) + a * a)"


def test_every_routine_resolves():
    assert len(Routine) == len(Routine.__members__)
    for module, name in (routine.value for routine in Routine):
        assert callable(getattr(importlib.import_module(f"ttc.firmware.lib.{module}"), name))


def test_renaming_the_private_fields_of_a_block_breaks_nothing(tmp_path):
    package = tmp_path / "ttc"
    shutil.copytree(Path(ttc.__file__).parent, package, ignore=shutil.ignore_patterns("sim"))
    for name in ("firmware", "kernels", "linker_scripts"):
        folder = next(iter(importlib.import_module(f"ttc.{name}").__path__))
        shutil.copytree(folder, package / name, dirs_exist_ok=True)
    for path in (package / "firmware").rglob("*.py"):
        private = r"\b_(role|held|stride|name|buffer|corner|start)\b"
        path.write_text(re.sub(private, r"_renamed_\1", path.read_text()))
    (tmp_path / "kernel.py").write_text(source(BODY, {"a": Buffer()}, {"z": Buffer()}))
    check = "import ttc; assert hasattr(ttc.Block, '_tile_line'); print(ttc.Block.__annotations__)"
    code = f"{check}; assert ttc.build('kernel.py').ok"
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert "_renamed_role" in run.stdout


def test_every_function_of_metal_has_a_docstring():
    functions = inspect.getmembers(ttc.metal, inspect.isfunction)
    assert len(functions) > 150
    assert [name for name, function in functions if not function.__doc__] == []


def test_a_renamed_blackhole_gets_the_code_of_blackhole(monkeypatch):
    renamed = chip.BLACKHOLE._replace(name="p100")
    monkeypatch.setitem(ARCHS, "p100", native_abi("p100", renamed, LAYOUTS["blackhole"]))
    text = source(BODY, {"a": Buffer()}, {"z": Buffer()})

    def code(arch):
        (variant,) = ttc.build(source=text, arch=arch).variants
        images = (read_executable(image.binary) for image in variant.cores.values())
        return [segment.data for image in images for segment in image.segments]

    assert code("p100") == code("blackhole") != code("wormhole")


def test_an_unknown_family_has_no_instructions():
    for instruction in isa.BY_OPCODE.values():
        with pytest.raises(ValueError, match="quasar"):
            instruction.encode("quasar")


@pytest.mark.parametrize("format", [FP16, BFP2])
@pytest.mark.parametrize(
    ("thread", "line"),
    [
        ("reader", "z.set_item(1023, 1.5)"),
        ("reader", "ttc.ensure(z.item(1023) is not None, 'read')"),
        ("compute", "z.store(1)"),
        ("compute", "t.store(1); u.store(t + t)"),
        ("compute", "ttc.metal.copy_init(cb)"),
    ],
)
def test_an_unknown_format_is_refused(monkeypatch, format, thread, line):
    monkeypatch.setattr(formats, format.name, format, raising=False)
    monkeypatch.setitem(formats.FORMATS, format.name, format)
    text = f"""
import ttc
from ttc.chips.formats import {format.name} as NEW

@ttc.kernel
def k():
    cb, t, u = ttc.CB(NEW), ttc.Local(NEW), ttc.Local(ttc.bf16)

    @ttc.{thread}
    def thread():
        with cb.reserve() as z:
            {line}
"""
    (problem,) = ttc.build(source=text).diagnostics
    assert problem.code in ("E0356", "E0311") and format.name in problem.message


def test_the_host_refuses_an_unknown_format():
    assert (FP16.tile_bytes, BFP2.tile_bytes) == (2048, 320)
    with pytest.raises(ttc.Error, match="fp16"):
        tiles.encode(np.zeros((1, 1024)), FP16)
