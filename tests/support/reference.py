"""Makes docs/api.md from the docstrings: `PYTHONPATH=tests python -m support.reference`."""

import ast
import inspect
import textwrap
from itertools import pairwise

import ttc
from support.surface import parse
from support.transcripts import ROOT
from ttc import names
from ttc.chips import formats
from ttc.lang import annotations, scalars
from ttc.runtime.queues.queue import Event, Queue
from ttc.runtime.queues.trace import Trace

PAGE = ROOT / "docs" / "api.md"
_PINNED = parse((ROOT / "tests" / "compatibility" / "surface.txt").read_text())
_OPENING = """\
# API reference

This page lists every public name with its docstring. It is generated, so edit the docstrings and
[make it again](../CONTRIBUTING.md#the-manual). The [glossary](glossary.md) defines the terms.
"""


def reference():
    in_kernels = _public(names)
    on_host = [name for name in ttc.__all__ if name not in in_kernels]
    sections = {
        "In a kernel": (
            "These names of `ttc` are explained in [the language](language.md) and "
            "[data movement](data-movement.md).",
            _entries(names, in_kernels),
        ),
        "On the host": (
            "These names of `ttc` are explained in [running](running.md), "
            "[building](build.md#from-python) and [queues](queues.md).",
            _entries(ttc, sorted(on_host, key=str.lower))
            + [_entry(kind.__name__, kind) for kind in (Queue, Event, Trace)],
        ),
        **{
            f"`{module.__name__}`": (
                f"{inspect.getdoc(module)} See {pages}.",
                _entries(module, _public(module)),
            )
            for module, pages in (
                (ttc.math, "[blocks](blocks.md) and [vector functions](vector.md)"),
                (ttc.ops, "[ready-made ops](ops.md)"),
                (ttc.metal, "[its page](metal.md) and [porting](porting.md)"),
            )
        },
    }
    return _OPENING + "".join(
        f"\n## {title}\n\n{_filled(opening)}\n\n{''.join(entries)}"
        for title, (opening, entries) in sections.items()
    )


def _entries(module, listed):
    """One for each value, since some functions have several of tt-metal's names."""
    owner = module.__name__.removesuffix(".names")
    groups = {}
    for name in listed:
        if not inspect.ismodule(value := getattr(module, name)):
            groups.setdefault(id(value), []).append(name)
    return [
        _entry(name, getattr(module, name), _PINNED.get(f"{owner}.{name}"), aliases)
        for name, *aliases in groups.values()
    ]


def _entry(name, value, pinned=None, aliases=()):
    """A list item. Of a class whose members are pinned, the others are internal."""
    if name in _CONSTANTS:
        return _item(name, _CONSTANTS[name])
    if isinstance(value, int):
        return _item(name, f"The constant {value:,}.")
    also = f" Also named {', '.join(f'`{each}`' for each in aliases)}." if aliases else ""
    base = getattr(value, "__base__", None)
    if base in _BASES:
        also += f" It also has the members of `{base.__name__}`."
    text = _item(name + _parameters(value), inspect.getdoc(value), also)
    for member in _public(value) if inspect.isclass(value) else ():
        if base in _BASES and member not in vars(value):
            continue
        found = inspect.getattr_static(value, member)
        is_ours = getattr(getattr(found, "fget", found), "__module__", "").startswith("ttc.")
        is_code = inspect.isfunction(found) or isinstance(found, property)
        if is_ours and is_code and (pinned is None or member in pinned):
            text += _item(f".{member}{_parameters(found)}", inspect.getdoc(found), indent="  ")
    return text


def _item(head, docstring, more="", indent=""):
    assert docstring, f"{head} has no docstring"
    return f"{indent}- `{head}`:\n{_filled(docstring + more, indent + '  ')}\n"


def _filled(text, indent=""):
    words = " ".join(text.split())
    options = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.fill(words, 100, initial_indent=indent, subsequent_indent=indent, **options)


def _parameters(value):
    """Nothing for a class that a program is handed and does not call."""
    if inspect.isclass(value):
        is_handed = value in _HANDED or value.__module__.startswith("ttc.runtime")
        if is_handed or not inspect.isfunction(value.__init__):
            return ""
    elif not inspect.isfunction(value):
        return ""
    bare = [
        each.replace(annotation=each.empty, default=_default(each))
        for each in inspect.signature(value).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(bare))


class _Verbatim(str):
    __repr__ = str.__str__


def _default(parameter):
    """A format, a layout or a type goes by its name."""
    value = parameter.default
    name = getattr(value, "name", None) or getattr(value, "__name__", None)
    return _Verbatim(name) if name and value is not parameter.empty else value


def _public(owner):
    return sorted((name for name in dir(owner) if not name.startswith("_")), key=str.lower)


def _documented_constants(module):
    """Python drops the docstring that follows an assignment, so it is read from the source."""
    for statement, following in pairwise(ast.parse(inspect.getsource(module)).body):
        match statement, following:
            case (
                ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)),
                ast.Expr(value=ast.Constant(value=str(text))),
            ):
                yield name, text


_CONSTANTS = dict(
    pair for module in (formats, annotations, scalars) for pair in _documented_constants(module)
)
_BASES = (ttc.Block, ttc.Device, ttc.DeviceTensor)
_HANDED = (ttc.Block, ttc.Tensor, ttc.Error, ttc.math.Bits, ttc.math.Lanes, ttc.math.Expression)

if __name__ == "__main__":
    PAGE.write_text(reference())
