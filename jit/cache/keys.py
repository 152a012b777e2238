"""Keys: digests of labelled inputs, and the fingerprint of the toolchain that reads them."""

import os
import time
from collections.abc import Iterator, Mapping
from functools import cache
from operator import attrgetter

import llvmlite  # which loads LLVM only with its `binding`

from ttc.support.installation import package_folder

try:  # the same function as hashlib's, whose import would load OpenSSL on every cache hit
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

Inputs = Mapping[str, str]
"""What went into a build, as `label -> value`. A person can read it, and its digest is the key."""

# The labels of inputs that only follow from others. Stored entries have them, so they never change.
CODE_FOR, LINES_AND_NAMES, FIRMWARE_KEY = "code for ", "lines and names", "firmware"

KEY_LENGTH = 32
_RECHECK_SECONDS = 1

# The parts of the package that decide what a build gives, by the label they have in a manifest.
PARTS = {
    "code generator": ("codegen", "ir/linkage.py"),
    "compiler": (
        *("abi", "chips", "options", "lang", "names.py", "metal.py", "math.py"),
        *("ir", "frontend", "passes", "link", "pipeline", "cache/keys.py", "support"),
    ),
    "device library": ("firmware",),
    "linker scripts": ("linker_scripts",),
}


def digest(data: bytes) -> str:
    """A hash of `KEY_LENGTH` hexadecimal digits."""
    return blake2b(data, digest_size=KEY_LENGTH // 2).hexdigest()


def key_of(inputs: Inputs) -> str:
    """Each label and value is preceded by its length, so no two mappings read alike."""
    text = "".join(f"{len(k)}:{k}{len(v)}:{v}" for k, v in sorted(inputs.items()))
    return digest(text.encode("utf-8", "surrogatepass"))


class _Installation:
    """ttc and LLVM as this process first found them."""

    def __init__(self) -> None:
        self.found = self._read()
        self._read_at = time.monotonic()
        self._changed = False

    def has_changed(self) -> bool:
        if not self._changed and time.monotonic() - self._read_at > _RECHECK_SECONDS:
            try:
                self._changed = self._read() != self.found
            except OSError:  # in the middle of an upgrade
                self._changed = True
            self._read_at = time.monotonic()
        return self._changed

    @staticmethod
    def _read() -> tuple[Inputs, str]:
        inputs = {
            f"ttc {label}": _digest_trees([package_folder(part) for part in parts])
            for label, parts in PARTS.items()
        }
        kernels = _digest_trees([package_folder("kernels")])
        return inputs | {"llvmlite": llvmlite.__version__}, kernels


_installation = cache(_Installation)


@cache
def toolchain() -> Inputs:
    """ttc and LLVM, by content: an edited checkout never meets what it built before the edit."""
    return dict(_installation().found[0])


def kernel_library() -> str:
    """A kernel may import from `ttc.kernels`, which the front end reads without saying so."""
    return _installation().found[1]


def toolchain_has_changed() -> bool:
    """Parts of ttc load on first use, so after an edit or an upgrade a process may run a mixture.

    What it builds then is not what its keys say, and must not be kept for others.
    """
    return _installation().has_changed()


def _digest_trees(paths: list[str]) -> str:
    state = blake2b(digest_size=KEY_LENGTH // 2)
    for path in paths:
        for file in _files(path) if os.path.isdir(path) else [path]:
            state.update(b"\0%s\0" % file[len(path) :].encode(errors="replace"))
            descriptor = os.open(file, os.O_RDONLY)  # a file object would double the time
            while data := os.read(descriptor, 1 << 16):
                state.update(data)
            os.close(descriptor)
    return state.hexdigest()


def _files(folder: str) -> Iterator[str]:
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=attrgetter("name"))
    for entry in entries:
        if entry.name != "__pycache__" and not entry.name.startswith("."):
            yield from _files(entry.path) if entry.is_dir() else [entry.path]
