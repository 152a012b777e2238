"""Finding, decoding and parsing the files that a kernel reaches."""

import ast
import os
import re
import warnings
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.frontend import syntax
from ttc.frontend.bindings import Binding, find_bindings
from ttc.frontend.changes import find_changes
from ttc.ir import limits
from ttc.support.installation import package_folder

# A function of the library, which is formatted and annotated: its heading, indentation and body.
_BODY = re.compile(r"^(( *)(?:def .*|\)) -> .*:\n)((?:\2 .*\n)(?:\2 .*\n|\n)*)", re.MULTILINE)


class SourceFile:
    """A parsed module. Nothing in it has been evaluated."""

    def __init__(self, path: Path, name: str, data: bytes, module: str = "") -> None:
        self.path = path
        self.name = name  # as in DWARF: the same from whichever folder ttc runs
        self.module = module  # its dotted name, if it is one of ttc's own
        self.library = bool(module) and not module.startswith("ttc.kernels")
        self._bodies: dict[int, str] = {}  # that are not parsed yet, by their first lines
        self.text = data.decode().replace("\r\n", "\n") if self.library else _decode(path, data)
        self.tree = self._outline() if self.library else self._checked_tree()
        self.bindings: dict[str, list[Binding]] = find_bindings(self.tree, self.library)
        self.changes = {} if module else find_changes(self.tree, self.bindings)
        # What the library's top-level names mean outlives a build, since the library cannot change.
        self.library_values: dict[object, object] = {}
        self.names_met: dict[object, dict[Any, object]] = {}  # by its functions, for each target

    def body_of(self, function: ast.FunctionDef) -> list[ast.stmt]:
        """A build calls few of the library's functions, so each is parsed when it is needed."""
        first = function.body[0]
        if type(first) is ast.Pass and (text := self._bodies.pop(first.lineno, None)):
            block = "\n" * (first.lineno - 2) + f"if True:\n{text}"
            function.body = ast.parse(block).body[0].body  # type: ignore[attr-defined]
        return function.body

    def _outline(self) -> ast.Module:
        return ast.parse(_BODY.sub(self._set_aside, self.text))

    def _set_aside(self, found: re.Match[str]) -> str:
        heading, indent, body = found.groups()
        self._bodies[self.text.count("\n", 0, found.start(3)) + 1] = body
        return f"{heading}{indent} pass" + "\n" * body.count("\n")

    def span(self, node: ast.AST) -> Span:
        """Where `node` is, for a diagnostic: only its first line, if it has several."""
        number = getattr(node, "lineno", 1)
        line = self.text.split("\n")[number - 1].encode()
        start = getattr(node, "col_offset", 0)
        one_line = getattr(node, "end_lineno", None) == number
        end = getattr(node, "end_col_offset", 0) if one_line else len(line.rstrip())
        before, within = (part.decode(errors="replace") for part in (line[:start], line[start:end]))
        return Span(shown_path(self.path), number, len(before) + 1, len(within), line.decode())

    def _checked_tree(self) -> ast.Module:
        tree: ast.Module = _compile(self.path, self.text, ast.PyCF_ONLY_AST)
        self._check_nesting(tree)
        name = self.path.name
        if name[:1] + name[-1:] == "<>" and "-" in name:
            # A notebook's kernel keeps its lines, so all else follows it.
            tree.body = [*tree.body[1:], *tree.body[:1]]
        elif not self.module:  # the parser lets a stray `break` pass, or a repeated parameter
            _compile(self.path, self.text, 0)
        return tree

    def _check_nesting(self, tree: ast.Module) -> None:
        level: list[ast.AST] = [tree]
        for _ in range(limits.NESTING):
            level = [child for node in level for child in syntax.children(node)]
            if not level:
                return
        if deepest := next((node for node in level if hasattr(node, "lineno")), None):
            raise _too_deep(self.span(deepest))


class Sources:
    """A kernel file, and the user's modules that it can import.

    Every look at a user's file goes through `read`, which gives None for one that is absent. That
    is how the cache learns what a build depends on.
    """

    def __init__(
        self,
        path: Path,
        *,
        read: Callable[[Path], bytes | None] | None = None,
        folders: Sequence[Path] | None = None,
    ) -> None:
        self.path = Path(os.path.abspath(path))
        self._read = read or _read_file
        self._folders = tuple(folders) if folders is not None else _search_folders(self.path)
        self._files: dict[Path, SourceFile | None] = {}

    @property
    def main(self) -> SourceFile:
        """The kernel's own file, which must exist."""
        if file := self._file(self.path):
            return file
        where = shown_path(self.path)
        raise Error(
            Diagnostic("E0101", f"there is no file `{where}`", Span(where), "check the path")
        )

    def files(self) -> frozenset[SourceFile]:
        """The user's files that have been read so far."""
        return frozenset(filter(None, self._files.values()))

    def module(self, parts: Sequence[str], folder: Path | None = None) -> SourceFile | None:
        """The user's module of this dotted name, in `folder` or else the folders searched."""
        for root in (folder,) if folder else (*self._folders, *self._around_package(parts)):
            base = root.joinpath(*parts)
            if file := self._file(base / "__init__.py"):
                return file
            if parts and (file := self._file(base.with_name(f"{base.name}.py"))):
                return file
        return None

    def _around_package(self, parts: Sequence[str]) -> list[Path]:
        """Where the kernel's own package is, if this name starts with it. Its neighbours stay
        host code: once it is installed, they are all of site-packages."""
        return [folder.parent for folder in self.path.parents if folder.name in parts[:1]]

    def _file(self, path: Path) -> SourceFile | None:
        if path not in self._files:
            data = self._read(path)
            name = Path(os.path.relpath(path, self.path.parent)).as_posix()
            self._files[path] = None if data is None else _users_file(path, name, data)
        return self._files[path]


_users_file = lru_cache(maxsize=16)(SourceFile)  # every variant of a sweep reads the same files


@cache
def own_module(name: str) -> SourceFile | None:
    """One of ttc's modules that is written in the kernel language, found without importing it."""
    _, package, *parts = name.split(".")
    if package in ("names", "metal", "math") and not parts:
        path = Path(__file__).parent.parent / f"{package}.py"
        return SourceFile(path, f"ttc/{package}.py", path.read_bytes(), name)
    if package not in ("firmware", "kernels"):
        return None
    for relative in ("/".join(parts) + ".py", "/".join((*parts, "__init__.py"))):
        if os.path.isfile(found := os.path.join(package_folder(package), relative)):
            path = Path(found)
            return SourceFile(path, f"ttc/{package}/{relative}", path.read_bytes(), name)
    return None


def shown_path(path: Path) -> str:
    """The path as a user would type it here."""
    try:
        return str(path.relative_to(Path.cwd()))
    except (ValueError, OSError):
        return str(path)


def _search_folders(path: Path) -> tuple[Path, ...]:
    root = next((folder for folder in path.parents if (folder / ".git").exists()), path.parent)
    return tuple(dict.fromkeys((path.parent, root)))


def _read_file(path: Path) -> bytes | None:
    if not os.path.isfile(path):
        return None
    try:
        with path.open("rb") as file:
            return file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        message = f"cannot read `{shown_path(path)}`: {error.strerror}"
        span = Span(shown_path(path))
        raise Error(Diagnostic("E0101", message, span, "check its permissions")) from None


def _decode(path: Path, data: bytes) -> str:
    if len(data) > limits.FILE_BYTES:
        message = f"this file is larger than the limit of {limits.FILE_BYTES:,} bytes"
        help = "move host code and data out of the files that a kernel reaches"
        raise Error(Diagnostic("E0103", message, Span(shown_path(path)), help))
    try:
        text = decode_source(data)
        text.encode()  # a coding line can smuggle in lone surrogates
        if "\0" not in text:
            return text
        cause, line = "it holds a zero byte", text.count("\n", 0, text.index("\0")) + 1
    except UnicodeDecodeError as error:
        cause, line = f"it is not valid {error.encoding}", data.count(b"\n", 0, error.start) + 1
    except (SyntaxError, LookupError, ValueError) as error:
        utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        cause, line = "it is UTF-16" if utf16 else str(error), 1
    span = Span(shown_path(path), line, source="")
    message = f"this file is not Python text: {cause}"
    raise Error(Diagnostic("E0101", message, span, "save it as UTF-8"))


def _compile(path: Path, text: str, flags: int) -> Any:
    """CPython's verdict on the text. Whatever it makes of it is never run."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return compile(text, "<kernel>", "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        lines = text.split("\n")
        number = min(error.lineno or 1, len(lines))
        span = Span(shown_path(path), number, max(error.offset or 0, 0), 1, lines[number - 1])
        help = "a kernel file must be valid Python, its host code included"
        raise Error(Diagnostic("E0102", error.msg, span, help)) from None
    except (RecursionError, MemoryError):
        raise _too_deep(Span(shown_path(path))) from None


def _too_deep(span: Span) -> Error:
    message = f"this code nests deeper than the limit of {limits.NESTING} levels"
    return Error(Diagnostic("E0103", message, span, "name parts of it with variables or helpers"))
