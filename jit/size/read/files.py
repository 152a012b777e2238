"""Reading the source files that debug information names."""

import os
import tokenize
from collections.abc import Callable

Reader = Callable[[str], str | None]
"""From a file's name in DWARF to its text, if it is to be had."""

_SUFFIXES = (".py", ".S", ".c", ".cc", ".cpp", ".h", ".hpp")
_LARGEST = 4 << 20


def read_source(path: str) -> str | None:
    """An ELF can name any path, and a report gets passed on: so only source files are read."""
    try:
        if not path.endswith(_SUFFIXES) or not os.path.isfile(path):
            return None
        if os.path.getsize(path) > _LARGEST:
            return None
        if path.endswith(".py"):
            with tokenize.open(path) as python:
                return python.read()
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read()
    except (OSError, SyntaxError, ValueError):
        return None


def source_lines(read: Reader, file: str) -> list[str]:
    """Split as compilers do: a form feed ends no line."""
    text = read(file)
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def line_text(lines: list[str], line: int) -> str:
    """A line without its margins; empty if the file has no such line."""
    return lines[line - 1].strip() if 0 < line <= len(lines) else ""


def location(file: str, line: int) -> str:
    """`file:line`, without the folders of an absolute path, which differ between machines."""
    return f"{os.path.basename(file) if os.path.isabs(file) else file}:{line}"
