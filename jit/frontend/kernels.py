"""Finding the kernels of a file, and the variants of each."""

import ast
import itertools
import math
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from ttc.chips.chip import WORMHOLE
from ttc.chips.formats import FORMATS, LAYOUTS, Format, Layout
from ttc.diagnostics import Diagnostic, Error, suggest
from ttc.frontend import ir, limits
from ttc.frontend.bindings import AFTER_EVERYTHING
from ttc.frontend.evaluator import expressions, functions, modules, sequences
from ttc.frontend.evaluator.context import Context, Frame, Shared
from ttc.frontend.evaluator.vocabulary import KernelDefinition, as_data
from ttc.frontend.program import Constant, KernelInfo, Options
from ttc.frontend.sources import SourceFile, Sources
from ttc.frontend.values import Subscripted, describe
from ttc.lang import kernel, scalars
from ttc.lang.intrinsics import Target

T = TypeVar("T")

_CONST_TYPES = {int: "int", float: "float", bool: "bool", str: "str", tuple: "tuple"}
_CONST_TYPES |= {Format: "Format", Layout: "Layout", scalars.i32: "int"}
_CONST_TYPES |= {
    t: t.__name__ for t in (scalars.u8, scalars.u16, scalars.u32, scalars.u64, scalars.i64)
}
_FIXED_WIDTH = {each.name: each for each in (ir.U8, ir.U16, ir.U32, ir.U64, ir.I64)}
_NAMED: dict[str, Mapping[str, object]] = {"Format": FORMATS, "Layout": LAYOUTS}
_lock = threading.RLock()  # what has been learnt of the library is shared by all builds
_PYTHON_FRAMES = 12_000  # enough for the deepest nesting of code and calls that the limits allow


@contextmanager
def evaluating(shared: Shared, target: Target, file: SourceFile) -> Iterator[Context]:
    """A context at the top of a file."""
    cx = Context(shared, target, Frame("<module>", file, file.tree, None))
    with _lock:
        previous = sys.getrecursionlimit()
        sys.setrecursionlimit(max(previous, _PYTHON_FRAMES))
        try:
            yield cx
        except RecursionError:
            cx.fail("E0103", "definitions depend on each other too deeply", "shorten the chain")
        finally:
            sys.setrecursionlimit(previous)


def with_roomy_stack(function: Callable[..., T], *arguments: object) -> T:
    """Call `function` where deep recursion is cheap.

    CPython keeps its frames in chunks of 16K, and maps and unmaps one each time that recursion
    crosses an edge: an eighth of the evaluator's time. A huge frame makes it take one large chunk.
    """
    return function(*arguments)


with_roomy_stack.__code__ = with_roomy_stack.__code__.replace(co_stacksize=1 << 16)


def holds_kernel(sources: Sources) -> bool:
    with _reading(sources) as cx:
        return any(_kernel_nodes(cx))


def find_kernels(sources: Sources) -> tuple[KernelInfo, ...]:
    with _reading(sources) as cx:
        names = dict.fromkeys(node.name for node in _kernel_nodes(cx))
        return tuple(describe_kernel(cx, find_definition(cx, name)) for name in names)


def _reading(sources: Sources) -> Any:
    return evaluating(Shared(sources, Options()), Target(WORMHOLE, "brisc"), sources.main)


def _kernel_nodes(cx: Context) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    """Top-level functions under `@ttc.kernel`. Other decorators are the host's business."""
    file = cx.frame.file
    for name, bindings in file.bindings.items():
        for node, position, *_ in bindings:
            if (
                isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
                and node.name == name
                and any(_is_kernel(cx, decorator, position) for decorator in node.decorator_list)
            ):
                yield node


def _is_kernel(cx: Context, decorator: ast.expr, position: int) -> bool:
    name = decorator.func if isinstance(decorator, ast.Call) else decorator
    if not isinstance(name, ast.Name | ast.Attribute):
        return False
    try:
        found = modules.at_top_level(cx, cx.frame.file, name, position, expressions.evaluate, name)
    except Error:
        if ast.unparse(name).startswith("ttc.") or ast.unparse(name) == "kernel":
            raise
        return False
    return found is kernel.kernel or found is kernel.sweep


def find_definition(cx: Context, name: str) -> KernelDefinition:
    file = cx.frame.file
    if name not in file.bindings:
        help = suggest(name, (node.name for node in _kernel_nodes(cx)))
        cx.fail("E0110", f"there is no kernel `{name}` in this file", help)
    cx.frame.node = file.bindings[name][-1].statement
    definition = modules.member(cx, file, name)
    if type(definition) is not KernelDefinition or definition.grid is None:
        cx.fail("E0110", f"`{name}` is not a kernel", "put `@ttc.kernel` above its `def`")
    return definition


def describe_kernel(cx: Context, definition: KernelDefinition) -> KernelInfo:
    function = definition.function
    signature = function.node.args
    if starred := signature.vararg or signature.kwarg:
        cx.fail("E0111", "a kernel's parameters are listed one by one", node=starred)
    types = {parameter.arg: _const_type(cx, parameter) for parameter in signature.kwonlyargs}
    if signature.defaults:
        message = "a run-time argument cannot have a default"
        help = "pass it at each launch, or put it after `*` and annotate it `Const[...]`"
        cx.fail("E0111", message, help, node=signature.defaults[0])
    given = functions.defaults(cx, function)
    defaults = {
        parameter.arg: _checked(cx, parameter.arg, types[parameter.arg], given[parameter.arg], node)
        for parameter, node in zip(signature.kwonlyargs, signature.kw_defaults, strict=True)
        if node
    }
    sweep: list[dict[str, Constant]] = []
    for lists, node in definition.sweeps:
        sweep += _expand_sweep(cx, lists, node, types, limits.SWEEP_VARIANTS - len(sweep))
    return KernelInfo(function.name, function.node.lineno, defaults, types, tuple(sweep))


def read_annotation(cx: Context, parameter: ast.arg) -> Any:
    """A kernel's annotation, which may be quoted."""
    node = parameter.annotation
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            quoted = ast.parse(node.value.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            cx.fail("E0111", "this annotation is not a type", node=node)
        for inner in ast.walk(quoted):
            ast.copy_location(inner, node)
        node = quoted
    return expressions.evaluate(cx, node) if node else None


def _const_type(cx: Context, parameter: ast.arg) -> str:
    file = cx.frame.file
    stated = modules.at_top_level(cx, file, parameter, AFTER_EVERYTHING, read_annotation, parameter)
    if (
        type(stated) is Subscripted
        and stated.origin is scalars.Const
        and len(stated.arguments) == 1
    ):
        inner = stated.arguments[0]
        if isinstance(inner, type) and inner in _CONST_TYPES:
            return _CONST_TYPES[inner]
    cx.fail(
        "E0111",
        f"`{parameter.arg}` comes after `*`, so it is a compile-time parameter and needs its type",
        f"write `{parameter.arg}: Const[int]`, or `float`, `bool`, `str`, `tuple` or `Format`",
        node=parameter,
    )


def _expand_sweep(
    cx: Context, lists: dict[str, Any], node: ast.AST, types: dict[str, str], room: int
) -> list[dict[str, Constant]]:
    cx.frame.node = node
    columns = []
    for name, values in lists.items():
        if name not in types:
            help = suggest(name, types) or f"add `{name}: Const[int]` after `*` in its signature"
            cx.fail("E0113", f"the kernel has no `Const` parameter `{name}` to sweep", help)
        if type(values) is str or not (items := sequences.items(cx, values)):
            cx.fail(
                "E0113", f"the sweep of `{name}` has no list of values", f"write `{name}=[1, 2]`"
            )
        columns.append([_checked(cx, name, types[name], item, node) for item in items])
    if math.prod(map(len, columns)) > room:
        message = f"this sweep has more than the limit of {limits.SWEEP_VARIANTS:,} variants"
        cx.fail("E0103", message, "stack smaller sweeps: they add up, where lists multiply")
    return [dict(zip(lists, row, strict=True)) for row in itertools.product(*columns)]


def _checked(cx: Context, name: str, kind: str, value: Any, node: ast.AST) -> Constant:
    converted = _as_type(as_data(value), kind)
    if converted is None:
        message = f"`{name}` is a `Const[{kind}]`, and this gives it {describe(value)}"
        cx.fail("E0112", message, node=node)
    return converted


def _as_type(value: object, kind: str) -> Constant:
    """`value` as a constant of this kind, or None."""
    if kind == "tuple":
        if not isinstance(value, tuple | list):
            return None
        items = tuple(
            _as_type(item, type(item).__name__.replace("list", "tuple")) for item in value
        )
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
    constant = _as_type(parsed, kind)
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
