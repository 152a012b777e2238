"""Reads of a block that nothing has filled. The line that is warned of ends with `#!`."""

import textwrap

import pytest

from ttc.frontend.lower import lower_kernel
from ttc.frontend.sources import Sources
from ttc.options.compiling import CompileOptions

KERNEL = """\
import ttc
from ttc import CB, Local, bf16
from ttc.metal import *

def clear(block):
    block.store(0)

@ttc.kernel
def k(n: int):
    cb, t, u = CB(bf16), Local(bf16), Local(bf16, (1, 2))
    @ttc.compute
    def work():
"""
RESERVE = "with cb.reserve() as z:"


@pytest.mark.parametrize(
    "body",
    [
        f"{RESERVE} z.store(z + 1)  #!",
        f"{RESERVE} z.store(0)\n{RESERVE} z.store(z + 1)  #!",
        f"{RESERVE}\n    if n: z.store(0)\n    z.store(z + 1)  #!",
        f"{RESERVE}\n    if n: z.store(z * 2)  #!",
        "if n: t.store(0)\nt.store(t + 1)  #!",
        "if n: pass\nelse: clear(t)\nfor _ in range(n): t.store(t + 1)  #!",
        "if n:\n    if n > 5: t.store(0)\n    else: t.store(1)\nt.store(t + 1)  #!",
        "t.store(t + 1)  #!\nt.store(0)",
        "u[0].store(0)\nt.store(u[1])  #!",
        f"{RESERVE} t.store(0)  #!",
        "u[n].store(0)\nt.store(u[1])",
        "u[0].store(0)\nfor i in range(n):\n    if i: t.store(u[1])\n    u[1].store(1)",
        f"{RESERVE}\n    tile_regs_wait(); pack_tile(0, cb)",
        f"{RESERVE}\n    z.store(0)\n    z.store(z + 1)",
        f"{RESERVE} clear(z)\n{RESERVE}\n    clear(z)\n    z.store(z + 1)",
        "if n: t.store(0)\nelse: t.store(1)\nt.store(t + 1)",
        "if n: t.store(0)\nelse: return\nt.store(t + 1)",
        "if n: t.store(0)\nif n: t.store(t + 1)",
        "if n: t.store(0)\nif not n: t.store(1)\nt.store(t + 1)",
        "for _ in range(n): t.store(0)\nt.store(t + 1)",
        "for i in range(n):\n    if i: t.store(t + 1)\n    else: t.store(0)",
        "for i in range(n):\n    if i == 0: t.store(0)\n    t.store(t + 1)",
    ],
)
def test_a_read_is_warned_of_only_if_it_is_almost_surely_wrong(tmp_path, body):
    source = KERNEL + textwrap.indent(body, " " * 8)
    (tmp_path / "k.py").write_text(source)
    program = lower_kernel(Sources(tmp_path / "k.py"), "k", {}, CompileOptions())
    marked = [number for number, line in enumerate(source.split("\n"), 1) if line.endswith("#!")]
    assert [(w.code, w.line) for w in program.interface.warnings] == [("E0218", n) for n in marked]
