"""Finding the kernels of a file, and reading the signature and sweeps of each."""

import ast
import itertools
import math
from collections.abc import Iterator
from typing import Any

from ttc.abi.archs import ARCHS
from ttc.diagnostics import Error, suggest
from ttc.frontend.bindings import AFTER_EVERYTHING
from ttc.frontend.consts import CONST_TYPES, as_type
from ttc.frontend.evaluator import expressions, functions, imports, modules, sequences
from ttc.frontend.evaluator.builtin.decorators import KernelDefinition
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.entry import evaluating
from ttc.frontend.evaluator.state import Shared
from ttc.frontend.sources import Sources
from ttc.frontend.values import Subscripted, as_data, describe
from ttc.ir import limits
from ttc.ir.interface import Constant, KernelInfo
from ttc.lang import kernel, scalars
from ttc.lang.intrinsics import Target
from ttc.options.compiling import CompileOptions


def holds_kernel(sources: Sources) -> bool:
    """Whether the file defines any kernel."""
    with _reading(sources) as cx:
        return any(_kernel_nodes(cx))


def find_kernels(sources: Sources) -> tuple[KernelInfo, ...]:
    """The file's kernels, in order."""
    with _reading(sources) as cx:
        names = dict.fromkeys(node.name for node in _kernel_nodes(cx))
        return tuple(describe_kernel(cx, find_definition(cx, name)) for name in names)


def _reading(sources: Sources) -> Any:
    return evaluating(
        Shared(sources, CompileOptions()), Target(ARCHS["wormhole"], "brisc"), sources.main
    )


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
        if (text := ast.unparse(name)).startswith("ttc.") or text.split(".")[-1] == "kernel":
            raise
        return False
    return found is kernel.kernel or found is kernel.sweep


def find_definition(cx: Context, name: str) -> KernelDefinition:
    """The kernel of this name, with what its decorators say."""
    file = cx.frame.file
    if name not in file.bindings:
        help = suggest(name, (node.name for node in _kernel_nodes(cx)))
        cx.fail("E0110", f"there is no kernel `{name}` in this file", help)
    cx.frame.node = file.bindings[name][-1].statement
    definition = imports.member(cx, file, name)
    if type(definition) is not KernelDefinition or definition.grid is None:
        cx.fail("E0110", f"`{name}` is not a kernel", "put `@ttc.kernel` above its `def`")
    return definition


def describe_kernel(cx: Context, definition: KernelDefinition) -> KernelInfo:
    """A kernel's `Const` parameters and sweeps, checked."""
    function = definition.function
    signature = function.node.args
    if starred := signature.vararg or signature.kwarg:
        cx.fail("E0111", "a kernel cannot take `*args` or `**kwargs`", node=starred)
    types = {parameter.arg: _const_type(cx, parameter) for parameter in signature.kwonlyargs}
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


def read_annotation(cx: Context, parameter: ast.arg) -> tuple[Any, bool]:
    """The type that a kernel's parameter is annotated with, and whether it may be None too."""
    node, is_optional = _split_optional(cx, parameter)
    return expressions.evaluate(cx, node) if node else None, is_optional


def _is_none(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value is None


def _split_optional(cx: Context, parameter: ast.arg) -> tuple[ast.expr | None, bool]:
    """An annotation, which may be quoted, without its `| None` or `Optional[...]`."""
    node = parameter.annotation
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            quoted = ast.parse(node.value.strip(), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            cx.fail("E0111", "this annotation is not a type", node=node)
        for inner in ast.walk(quoted):
            ast.copy_location(inner, node)
        node = quoted
    match node:
        case ast.BinOp(left, ast.BitOr(), right) if _is_none(left) or _is_none(right):
            return left if _is_none(right) else right, True
        case ast.Subscript(ast.Name("Optional") | ast.Attribute(attr="Optional"), inner):
            return inner, True
    return node, False


def _const_type(cx: Context, parameter: ast.arg) -> str:
    file = cx.frame.file
    stated, is_optional = modules.at_top_level(
        cx, file, parameter, AFTER_EVERYTHING, read_annotation, parameter
    )
    if (
        type(stated) is Subscripted
        and not is_optional
        and stated.origin is scalars.Const
        and len(stated.arguments) == 1
    ):
        inner = stated.arguments[0]
        if isinstance(inner, type) and inner in CONST_TYPES:
            return CONST_TYPES[inner]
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
        cx.fail("E0103", message, "a sweep is every combination of its lists: split it up")
    return [dict(zip(lists, row, strict=True)) for row in itertools.product(*columns)]


def _checked(cx: Context, name: str, kind: str, value: Any, node: ast.AST) -> Constant:
    converted = as_type(as_data(value), kind)
    if converted is None:
        message = f"`{name}` is a `Const[{kind}]`, and this gives it {describe(value)}"
        cx.fail("E0112", message, node=node)
    return converted
