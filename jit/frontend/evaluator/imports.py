"""Modules and their members: the user's files, ttc's own, `math`, and what is left to the host."""

import ast
import math
import sys
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import Any, NoReturn

import ttc
from ttc.frontend.bindings import AFTER_EVERYTHING
from ttc.frontend.evaluator import advice, constants, modules
from ttc.frontend.evaluator.context import Context
from ttc.frontend.sources import SourceFile, own_module
from ttc.frontend.values import ABSENT, FACT_PACKAGES, Foreign, Subscripted
from ttc.lang import intrinsics

_NATIVE_PACKAGES = (*FACT_PACKAGES, "ttc.lang", "ttc.ir.linkage")
_USE_A_CONST = (
    "building never runs the file: make this a `Const` parameter of the kernel, "
    "and set it with `-D NAME=VALUE` or in the call"
)


def imported(cx: Context, statement: ast.Import | ast.ImportFrom, name: str) -> Any:
    """What an import statement binds `name` to."""
    if isinstance(statement, ast.Import):
        alias = _alias(statement, name)
        return _import(cx, alias.name if alias.asname else name)
    module = _imported_from(cx, cx.frame.file, statement)
    if statement.names[0].name == "*":
        return _star_member(cx, module, name)
    cx.frame.node = alias = _alias(statement, name)
    return member(cx, module, alias.name)


def from_library(cx: Context, statement: Any, name: str) -> Any:
    """As `imported`, for most imports from the library, which need no frame. Else ABSENT."""
    if statement.level or statement.names[0].name == "*" or not _is_ttc(statement.module):
        return ABSENT
    module, member_name = _import(cx, statement.module), _alias(statement, name).name
    module = own("ttc.names") if module is ttc else module
    if isinstance(module, ModuleType):
        return _native_member(cx, module, member_name)
    if isinstance(module, SourceFile) and module.library and module.path.name != "__init__.py":
        return modules.top_level(cx, module, member_name, AFTER_EVERYTHING)
    return ABSENT


def _is_ttc(module: str) -> bool:
    return module.partition(".")[0] == "ttc"


def library_name(cx: Context, module: str, name: str) -> Any:
    """A top-level name of one of ttc's modules."""
    key = (module, name)
    if key not in cx.library_names:
        cx.library_names[key] = member(cx, _import(cx, module), name)
    return cx.library_names[key]


def member(cx: Context, module: SourceFile | ModuleType | Foreign, name: str) -> Any:
    """`module.name`, which may be a submodule."""
    if isinstance(module, Foreign):
        if module.name == "typing" and name == "TYPE_CHECKING":
            return False
        return _import(cx, f"{module.name}.{name}".lstrip("."), module.folder)
    if isinstance(module, SourceFile):
        value = modules.top_level(cx, module, name, AFTER_EVERYTHING)
        if value is ABSENT and module.path.name == "__init__.py":
            value = _submodule(cx, module, name)
    elif module is ttc:
        names = own("ttc.names")
        value = modules.top_level(cx, names, name, AFTER_EVERYTHING)
        if value is ABSENT and name in ("math", "metal", "kernels", "firmware", "chips", "lang"):
            value = _import(cx, f"ttc.{name}")
        elif value is ABSENT and name in vars(ttc)["_HOST"]:
            value = Foreign(f"ttc.{name}")
    else:
        value = _native_member(cx, module, name)
    if value is ABSENT:
        _refuse_member(cx, module, name)
    return value


def _refuse_member(cx: Context, module: SourceFile | ModuleType, name: str) -> NoReturn:
    if isinstance(module, SourceFile):
        known, title = list(module.bindings), module.module or module.name
    elif module is ttc:
        known, title = [*own("ttc.names").bindings, "math", "metal"], "ttc"
    else:
        known, title = dir(module), module.__name__
    help = advice.nearest(name, (name for name in known if not name.startswith("_")))
    if module is ttc and (home := advice.home_of(name)):
        help = f"did you mean `{home}.{name}`?"
    elif title == "ttc.metal":  # the nearest name may well do something else
        help = f"{help or ''} docs/metal.md lists which of tt-metal's calls are missing".lstrip()
    cx.fail("E0201", f"`{title}` has no `{name}`", help)


def _native_member(cx: Context, module: ModuleType, name: str) -> Any:
    value = ABSENT if name.startswith("_") else getattr(module, name, ABSENT)
    if value is intrinsics.TARGET:
        return cx.target
    if value is ABSENT and hasattr(module, "__path__"):
        submodule = _import(cx, f"{module.__name__}.{name}")
        return ABSENT if type(submodule) is Foreign else submodule
    if isinstance(value, ModuleType):
        return _import(cx, value.__name__)
    return constants.from_python(value)


def own(name: str) -> SourceFile:
    """One of ttc's modules in the kernel language, which must exist."""
    file = own_module(name)
    assert file is not None
    return file


def _import(cx: Context, name: str, folder: Any = None) -> SourceFile | ModuleType | Foreign:
    """The module of this dotted name. One that is not source for a kernel is the host's."""
    if folder is None:
        if name in ("math", "ttc"):
            return math if name == "math" else ttc
        if name.startswith(_NATIVE_PACKAGES):
            return _native_module(name)
        if name.startswith("ttc."):
            return own_module(name) or Foreign(name)
        if cx.in_library or name.partition(".")[0] in ("typing", "collections", "__future__"):
            return Foreign(name)
    sources = cx.shared.sources
    parts = name.split(".") if name else []
    return (sources and sources.module(parts, folder)) or Foreign(name, folder)


@lru_cache(maxsize=256)
def _native_module(name: str) -> ModuleType | Foreign:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        return Foreign(name)


def _submodule(cx: Context, package: SourceFile, name: str) -> Any:
    if package.module:
        return own_module(f"{package.module}.{name}") or ABSENT
    found = _import(cx, name, package.path.parent)
    return ABSENT if type(found) is Foreign else found


def _imported_from(cx: Context, file: SourceFile, node: ast.ImportFrom) -> Any:
    if not node.level:
        return _import(cx, node.module or "")
    if file.module:
        package = file.module.split(".")[: -node.level + (file.path.name == "__init__.py") or None]
        return _import(cx, ".".join((*package, *filter(None, [node.module]))))
    folders = file.path.parents
    return _import(cx, node.module or "", folders[min(node.level, len(folders)) - 1])


def _alias(statement: ast.Import | ast.ImportFrom, name: str) -> ast.alias:
    return _aliases(statement)[name]


@lru_cache(maxsize=1024)
def _aliases(statement: ast.Import | ast.ImportFrom) -> dict[str, ast.alias]:
    return {alias.asname or alias.name.partition(".")[0]: alias for alias in statement.names}


def _star_member(cx: Context, module: Any, name: str) -> Any:
    module = own("ttc.names") if module is ttc else module
    if isinstance(module, ModuleType):
        return _native_member(cx, module, name)
    if not isinstance(module, SourceFile):
        message = f"this could bind `{name}`, and only running `{module.name}` would tell"
        cx.fail("E0106", message, "import the names that you need")
    exported = modules.top_level(cx, module, "__all__", AFTER_EVERYTHING)
    if isinstance(exported, tuple) and name not in exported:
        return ABSENT
    return modules.top_level(cx, module, name, AFTER_EVERYTHING)


def refuse_if_host(cx: Context, *values: Any) -> None:
    """Host code may be named, as in an annotation, but nothing may depend on its value."""
    for value in values:
        origin = value.origin if type(value) is Subscripted else value
        if type(origin) is Foreign:
            refuse_host_value(cx, origin)


def refuse_host_value(cx: Context, value: Foreign) -> NoReturn:
    """Fail, since a kernel depends on host code or on an import that is not found."""
    package = value.name.partition(".")[0]
    message = f"`{value.name}` is host code, and a kernel reaches it"
    if package in sys.stdlib_module_names or package in ("ttc", "numpy", "torch", "pytest"):
        cx.fail("E0105", message, advice.for_host_function(value.name) or _USE_A_CONST)
    message = f"`{value.name}` is in no file beside the kernel, in its package, or at the git root"
    cx.fail("E0104", message, f"check the import. If it is an installed package: {_USE_A_CONST}")
