"""Renders a linker script for one core from a jinja2 template, and parses it."""

import traceback
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from types import SimpleNamespace
from typing import Any, Literal

from jinja2 import StrictUndefined, Template, TemplateError, TemplateSyntaxError, nodes
from jinja2.runtime import Context
from jinja2.sandbox import SandboxedEnvironment

from ttc.abi.model import Abi
from ttc.diagnostics import Diagnostic, Error, Span
from ttc.ir.linkage import KERNEL_ENTRY
from ttc.link.script.model import Script
from ttc.link.script.parser import parse_script

MAX_SCRIPT = 64 << 10  # characters, before and after rendering
# Without these, a template reads no file and ends in time proportional to its length.
_UNBOUNDED = (
    *(nodes.For, nodes.Macro, nodes.CallBlock, nodes.Call, nodes.Block, nodes.Pow),
    *(nodes.Assign, nodes.AssignBlock, nodes.With, nodes.Include, nodes.Extends),
    *(nodes.Import, nodes.FromImport),
)
_HELP = "a template may use `chip`, `core`, arithmetic, `if` and the filter `hex`"

Purpose = Literal["kernel", "firmware", "wrapped"]


def load_script(abi: Abi, risc: str, kind: Purpose, user: tuple[str, str] | None = None) -> Script:
    """ttc's own script of this `kind`, or the one whose name and text are `user`."""
    name = f"{kind}.ld.j2"
    own = files("ttc.linker_scripts").joinpath(name)
    file, template = user or (f"ttc/linker_scripts/{name}", own.read_text(encoding="utf-8"))
    text = _render(template.removeprefix("\ufeff"), file, abi, risc)
    return parse_script(text, file, KERNEL_ENTRY)


def template_chip(abi: Abi) -> SimpleNamespace:
    """What a template calls `chip`: the silicon and its memory map as one."""
    return SimpleNamespace(**abi.chip._asdict() | abi._asdict() | {"name": abi.arch})


class _Sandbox(SandboxedEnvironment):
    """A gate builds anybody's branch, so a template computes numbers and does nothing else."""

    intercepted_binops = frozenset(["*", "%", "+"])

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if not all(isinstance(x, int) and x.bit_length() <= 64 for x in (left, right)):
            raise TemplateError(f"`{operator}` takes two integers of at most 64 bits")
        return super().call_binop(context, operator, left, right)


@lru_cache(maxsize=8)
def _compile(template: str) -> Template:
    sandbox = _Sandbox(undefined=StrictUndefined, keep_trailing_newline=True, optimized=False)
    sandbox.globals.clear()
    sandbox.filters = {"hex": hex}
    sandbox.tests = {"defined": sandbox.tests["defined"]}  # `odd` would apply % to a string
    tree = sandbox.parse(template)
    for node in tree.find_all(_UNBOUNDED):
        what = type(node).__name__.lower()
        raise TemplateSyntaxError(f"a linker script's template may not use `{what}`", node.lineno)
    return sandbox.from_string(tree)


def _render(template: str, file: str, abi: Abi, risc: str) -> str:
    def bounded(pieces: Iterator[str]) -> str:
        text = ""
        for piece in pieces:
            text += piece
            if len(text) > MAX_SCRIPT:
                raise TemplateError(f"a linker script may have at most {MAX_SCRIPT:,} characters")
        return text

    try:
        compiled = _compile(bounded(iter([template])))
        return bounded(compiled.generate(chip=template_chip(abi), core=abi.riscs[risc]))
    except (TemplateError, ArithmeticError, TypeError, ValueError, SyntaxError) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno or 0 for frame in frames if frame.filename == "<template>"]
        line = error.lineno if isinstance(error, TemplateSyntaxError) else max(lines, default=0)
        message = str(getattr(error, "message", None) or error)
    except (RecursionError, MemoryError):  # the second is how CPython's parser says it
        line, message = 0, "the template is nested too deeply"
    source = "".join(template.split("\n")[line - 1 : line]) if line else None
    raise Error(Diagnostic("E0402", message, Span(file, line, source=source), _HELP))
