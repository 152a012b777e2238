"""Compiles mangled kernels. Each must build or give a `ttc.Error`: no traceback, hang or abort.

PYTHONPATH=tests python -m support.mutation SEED COUNT FILE...
"""

import ast
import copy
import random
import resource
import signal
import sys
from pathlib import Path

import ttc
from ttc.frontend.consts import variants
from ttc.frontend.kernels import find_kernels
from ttc.frontend.lower import lower_kernel
from ttc.frontend.sources import Sources
from ttc.ir.verifier import verify
from ttc.options.compiling import CompileOptions
from ttc.pipeline.objects import run_passes

MEMORY_BYTES, SECONDS_EACH = 2 << 30, 20
VALUES = """0 1 -1 2**31 2**64 0.5 1e400 True None ... '' 'a' () (1,2) [1,(2,3)] {} {'a':1} range(3)
    print int tuple ttc ttc.math ttc.bf16 ttc.i32 ttc.u8(3) ttc.Ptr[int](64) ttc.Const[int]
    ttc.CB(ttc.bf16) ttc.Local(ttc.fp32) ttc.Semaphore() ttc.array(int,2) ttc.zone('z') ttc.kernel
    ttc.unroll(range(2)) ttc.core() ttc.core()[0] ttc.core()[0]>1 lambda:1 f'{ttc.core()[0]}'
    ttc.Tensor range(ttc.core()[0]) ttc.math.row_index()""".split()  # noqa: SIM905
FUNCTIONS = [
    *"abs any divmod enumerate float int len max pow print range round str sum zip".split(),  # noqa: SIM905
    *(f"ttc.{name}" for name in ("u32", "unroll", "array", "my_share", "read", "write", "send")),
    *(f"ttc.math.{name}" for name in vars(ttc.math) if not name.startswith("_")),
    *(f"ttc.metal.{name}" for name in list(vars(ttc.metal))[8::4]),
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "**", "<<", ">>", "&", "@", "<", "==", "in", "is", "or"]


def mangled(text, choose):
    tree = ast.parse(text)
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.expr | ast.stmt)]
    victim = choose([node for node in nodes if not isinstance(getattr(node, "ctx", 0), ast.Store)])
    near = [n for n in nodes if isinstance(n, ast.expr) and abs(n.lineno - victim.lineno) < 3]

    def value():
        return f"({choose([choose(VALUES), ast.unparse(choose([*near, ast.Constant(1)]))])})"

    call = f"{choose(FUNCTIONS)}({', '.join(value() for _ in range(choose(range(5))))})"
    if isinstance(victim, ast.expr):
        old = f"({ast.unparse(victim)})"
        forms = [value(), call, f"{old} {choose(OPERATORS)} {value()}", f"{old}[{value()}]"]
        forms += [f"{old}({value()})", f"{old} if ttc.core()[0] else {value()}", f"(*{old},)"]
        new = ast.parse(choose(forms), mode="eval").body
    else:
        forms = [call, "return", f"{value()}[{value()}] = {value()}", f"with {value()}: pass"]
        forms += [f"for q in {value()}: pass", f"q, *w = {value()}", f"assert {value()}, {value()}"]
        moved = choose([node for node in nodes if isinstance(node, ast.stmt)])
        new = choose([copy.deepcopy(moved), ast.parse(choose(forms)).body[0]])

    class Replace(ast.NodeTransformer):
        def visit(self, node):
            return new if node is victim else self.generic_visit(node)

    return ast.unparse(Replace().visit(tree))


def builds(text, checked):
    sources = Sources(
        Path("k.py"), read=lambda path: text.encode() if path.name == "k.py" else None
    )
    try:
        for info in find_kernels(sources):
            consts, options = (
                variants(info, {}, False)[0],
                CompileOptions(watcher=checked, dprint=checked),
            )
            for module in lower_kernel(sources, info.name, consts, options).modules.values():
                verify(module)
                _, llvm_passes = run_passes(module)
                llvm_passes()
    except ttc.Error as error:
        assert str(error).startswith("error[E")
        return False
    return True


def main(seed, count, *files):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    choose = random.Random(seed).choice
    built = 0
    for _ in range(int(count)):
        try:
            text = mangled(Path(choose(files)).read_text(), choose)
        except (SyntaxError, ValueError):  # the mutation is not Python, or cannot be written out
            continue
        Path("mangled.py").write_text(text)  # for whoever has to find out why this process died
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_EACH)
        built += builds(text, choose([False, True]))
    print(built)


if __name__ == "__main__":
    main(*sys.argv[1:])
