"""The values of a kernel's `Const` parameters: their types, `-D`, and the variants to build."""

import ast
import sys
from collections.abc import Mapping
from typing import Any

from ttc.chips.formats import FORMATS, LAYOUTS, Format, Layout
from ttc.diagnostics import Diagnostic, Error, suggest
from ttc.frontend.values import as_data
from ttc.ir import limits
from ttc.ir import nodes as ir
from ttc.ir.interface import Constant, KernelInfo
from ttc.lang import scalars

CONST_TYPES = {int: "int", float: "float", bool: "bool", str: "str", tuple: "tuple"}
CONST_TYPES |= {Format: "Format", Layout: "Layout", scalars.i32: "int"}
CONST_TYPES |= {
    t: t.__name__ for t in (scalars.u8, scalars.u16, scalars.u32, scalars.u64, scalars.i64)
}
_FIXED_WIDTH = {each.name: each for each in (ir.U8, ir.U16, ir.U32, ir.U64, ir.I64)}
_NAMED: dict[str, Mapping[str, object]] = {"Format": FORMATS, "Layout": LAYOUTS}


def variants(
    info: KernelInfo, pinned: Mapping[str, object], sweep: bool
) -> tuple[dict[str, Constant], ...]:
    """The constants of each variant to build. A pinned value may be the text of a `-D`."""
    fixed = {name: _pinned(info, name, value) for name, value in pinned.items()}
    found = {}
    for point in info.sweep if sweep and info.sweep else ({},):
        values = info.defaults | point | fixed
        for name in info.const_types.keys() - values.keys():
            message = f"`{info.name}` needs a value for `{name}`"
            raise Error(
                Diagnostic("E0112", message, help=f"pass `-D {name}=VALUE`, or give it a default")
            )
        ordered = {name: values[name] for name in info.const_types}
        found[repr(ordered)] = ordered
    return tuple(found.values())


def _pinned(info: KernelInfo, name: str, value: Any) -> Constant:
    if name not in info.const_types:
        help = suggest(name, info.const_types) or f"it has {', '.join(info.const_types) or 'none'}"
        raise Error(
            Diagnostic("E0112", f"`{info.name}` has no `Const` parameter `{name}`", help=help)
        )
    kind = info.const_types[name]
    if hasattr(value, "item") and not getattr(value, "shape", ()):
        value = value.item()  # a NumPy scalar
    parsed = (
        _parse_text(value, kind) if isinstance(value, str) and kind != "str" else as_data(value)
    )
    constant = as_type(parsed, kind)
    if constant is None:
        examples = {"bool": "True or False", "float": "0.5", "tuple": "2,4", "str": "abc"}
        example = " or ".join(_NAMED.get(kind, ())) or examples.get(kind, "4 or 0x10")
        message = f"`{name}` is a `Const[{kind}]`, and cannot be {str(value)[:60]!r}"
        raise Error(Diagnostic("E0112", message, help=f"give it a value such as {example}"))
    return constant


def _parse_text(text: str, kind: str) -> object:
    text = text.strip()
    if kind in _NAMED:
        return {name.lower(): name for name in _NAMED[kind]}.get(text.lower().removeprefix("ttc."))
    if kind == "bool":
        return {"true": True, "1": True, "false": False, "0": False}.get(text.lower())
    try:
        return float(text) if kind == "float" else ast.literal_eval(text[:4096])
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return None


def as_type(value: object, kind: str) -> Constant:
    """`value` as a constant of this kind, or None."""
    if kind == "tuple":
        if not isinstance(value, tuple | list):
            return None
        items = tuple(as_type(item, type(item).__name__.replace("list", "tuple")) for item in value)
        return None if None in items else items
    if kind in _NAMED:
        return value if isinstance(value, str) and value in _NAMED[kind] else None
    if kind == "bool":
        return bool(value) if isinstance(value, int) and value in (0, 1) else None
    if kind == "str":
        return value if isinstance(value, str) else None
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    if kind == "float":
        return (
            float(value) if abs(value) <= sys.float_info.max or isinstance(value, float) else None
        )
    if kind in _FIXED_WIDTH:
        return int(value) if isinstance(value, int) and _FIXED_WIDTH[kind].holds(value) else None
    fits = kind == "int" and isinstance(value, int) and value.bit_length() <= limits.INTEGER_BITS
    return int(value) if fits else None


def const_value(constant: Constant, kind: str) -> Any:
    """The value that the kernel sees for one of a variant's constants."""
    if isinstance(constant, int) and kind in _FIXED_WIDTH:
        return ir.Literal(_FIXED_WIDTH[kind], constant)
    return _NAMED[kind][str(constant)] if kind in _NAMED else constant
