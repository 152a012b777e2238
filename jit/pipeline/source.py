"""Naming a kernel to build, and reading the user's files without the front end."""

import os
import stat
import sys
from collections.abc import Mapping
from importlib.machinery import PathFinder
from typing import NamedTuple

from ttc.cache.keys import digest
from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.support.installation import package_folder

MAX_FILE_BYTES = 16 << 20  # beyond whatever the front end or the linker takes

Dependencies = Mapping[str, str | None]
"""The files that a build looked for, relative to the kernel's: a digest, or None if absent."""


class NoKernel(Error):
    """A file holds no kernel at all, as one of helpers does not."""


class Target(NamedTuple):
    """A file, and which of its kernels to build."""

    path: str
    kernel: str | None = None
    """None for every kernel of the file."""
    text: str | None = None
    """The source, where there is no file, as in a notebook. Then `path` is only a name."""

    @classmethod
    def parse(cls, name: str | os.PathLike[str]) -> "Target":
        """FILE or FILE::KERNEL, where FILE is a path or the name of a module."""
        file, kernel = os.fspath(name), ""
        if "::" in file and not os.path.isfile(file):
            file, _, kernel = file.rpartition("::")
        path = file if os.path.isfile(file) else _find_module(file)
        if path is None:
            raise Error(_not_found(file))
        return cls(path, kernel or None)

    def __str__(self) -> str:
        return f"{self.path}::{self.kernel}" if self.kernel else self.path

    @property
    def name(self) -> str:
        """The file's name, without its folder."""
        return os.path.basename(self.path)

    @property
    def folder(self) -> str:
        """The absolute path of the file's folder."""
        return os.path.dirname(os.path.abspath(self.path))

    def content(self) -> bytes | None:
        """The source's bytes, or None if they cannot be read."""
        return read(self.path) if self.text is None else self.text.encode(errors="replace")

    def repository(self) -> str | None:
        """The root that imports are resolved from after the file's own folder."""
        folder = self.folder
        while not os.path.exists(os.path.join(folder, ".git")):
            folder, child = os.path.dirname(folder), folder
            if folder == child:
                return None
        return folder

    def path_of(self, name: str) -> str:
        """The path of a file that a build names relative to the kernel's."""
        return os.path.normpath(os.path.join(self.folder, name))

    def paths(self, dependencies: Dependencies) -> dict[str, str | None]:
        """The dependencies by their paths, less the kernel's own file if that is given as text."""
        paths = {self.path_of(name): was for name, was in dependencies.items() if name != self.name}
        if self.text is None and self.name in dependencies:
            paths[os.path.abspath(self.path)] = dependencies[self.name]
        return paths

    def still_has(self, dependencies: Dependencies) -> bool:
        """Whether each file that a build looked for is as it was, or is still absent."""
        return all(checksum(read(path)) == was for path, was in self.paths(dependencies).items())


class LinkerScript(NamedTuple):
    """A linker script, as it was read."""

    path: str
    text: str
    checksum: str | None


def read_linker_script(path: str | None) -> LinkerScript | None:
    """The script that --linker-script names, if it names one."""
    if path is None:
        return None
    data = read(path)
    if data is None:
        raise Error(Diagnostic("E0601", f"cannot read the linker script `{path}`", Span(path)))
    return LinkerScript(path, decode(data), checksum(data))


def decode(data: bytes) -> str:
    """A text file, with whichever mark and line ends an editor or a shell gave it."""
    encoding = "utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
    return data.decode(encoding, errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def read(path: str) -> bytes | None:
    """A regular file's bytes, or None. A pipe or a device is never waited for."""
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as stream:
            data = stream.read(1 << 16)  # a large read would first allocate its whole size
            return data + stream.read(MAX_FILE_BYTES) if len(data) == 1 << 16 else data
    except (OSError, ValueError):
        return None


def checksum(data: bytes | None) -> str | None:
    """A file's digest, or None for one that is absent."""
    return None if data is None else digest(data)


def _find_module(name: str) -> str | None:
    """Search as `import` does, but run no package's `__init__`."""
    parts = name.split(".")
    if not all(map(str.isidentifier, parts)) or parts[-1] == "py":
        return None
    if parts[:2] in (["ttc", "kernels"], ["ttc", "firmware"]):
        parts, folders = parts[2:], [package_folder(parts[1])]
    else:
        folders = [os.getcwd(), *sys.path]
    path = None
    for part in parts:
        spec = PathFinder.find_spec(part, folders)
        if spec is None:
            return None
        path, folders = spec.origin, list(spec.submodule_search_locations or ())
    return path if path and path.endswith(".py") else None


def _not_found(file: str) -> Diagnostic:
    if os.path.isdir(file):
        help = f"name the files in it, as in {os.path.join(file, '*.py')}"
        return Diagnostic("E0601", f"`{file}` is a folder, not a kernel file", Span(file), help)
    folder, (path, _, kernel) = os.path.dirname(file), file.rpartition(":")
    if kernel.isidentifier() and os.path.isfile(path):
        names = [f"{path}::{kernel}"]
    elif file.startswith("ttc.kernels"):
        names = [f"ttc.kernels.{name[:-3]}" for name in _python_files(package_folder("kernels"))]
    else:
        names = [os.path.join(folder, name) for name in _python_files(folder or ".")]
    help = suggest(file, names) or "name a Python file, or a module such as ttc.kernels.matmul"
    return Diagnostic("E0601", f"there is no file or module `{file}`", Span(file), help)


def _python_files(folder: str) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.endswith(".py")]
    except (OSError, ValueError):
        return []
