"""Keeps the compiled simulator for the next process.

Unlike all else that ttc caches, this runs on the host. So it never lies in TTC_CACHE_DIR, which
others may be able to write, but in the user's own cache, in a folder that only they can write.
"""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from inspect import ismodule
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_dir

from ttc.cache.keys import digest, key_of
from ttc.cache.store import Item, Store
from ttc.sim.compiled import NATIVES, layout
from ttc.sim.compiled.host import Entry, Program, processor
from ttc.sim.state import Chip

KIND = "simulator"
_FILE = "host.o"
_SOURCES = Path(__file__).parent.parent
_PATIENCE = 120  # seconds to wait for another process that is compiling


@cache
def load(entry: Callable[..., int]) -> Entry:
    """The machine code of `entry`, which is compiled if it has not been kept."""
    store = Store(user_cache_dir("ttc"), cap=sys.maxsize)  # the next build will see to the cap
    folder, key = Path(store.folder, KIND), _key()
    program: Program | None
    if trouble := _make_private(folder):
        program = _compile(entry)
    elif not (program := _fetch(store, key)):
        with _alone(folder / f"{key}.lock"):
            if not (program := _fetch(store, key)):
                program = _compile(entry)
                store.put(KIND, key, Item(program.raised, {_FILE: program.object}))
        trouble = store.trouble
    if trouble:
        _say(f"the simulator cannot be kept in {folder} ({trouble}); XDG_CACHE_HOME moves it")
    return Entry(program)


def _key() -> str:
    inputs = {name: version(name) for name in ("numba", "llvmlite")}
    for path in _SOURCES.rglob("[!.]*.py"):
        inputs[path.relative_to(_SOURCES).as_posix()] = digest(path.read_bytes())
    return key_of(inputs | _compiled_in() | processor())


def _compiled_in() -> dict[str, str]:
    """The constants and layouts that native functions use, which other packages may define."""
    found: dict[str, object] = {}
    for function in (each for each in NATIVES if each.__module__.startswith("ttc.")):
        names, known = function.__code__.co_names, function.__globals__
        modules = [vars(known[name]) for name in names if ismodule(known.get(name))]
        for scope in (known, *modules):
            used = (name for name in names if isinstance(scope.get(name), int | tuple))
            found |= {f"{scope['__name__']}.{name}": scope[name] for name in used}
    return {name: repr(value) for name, value in found.items()} | {"chip": _fields(layout(Chip))}


def _fields(dtype: np.dtype[Any]) -> str:
    fields = (f"{name}: {_fields(dtype.base[name])}" for name in dtype.base.names or ())
    return f"{dtype.itemsize} ({', '.join(fields)})"


def _make_private(folder: Path) -> str | None:
    """Returns what is wrong, if anything is."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        status = folder.stat()
    except OSError as error:
        return error.strerror
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
        return "other users can write there"
    return None


def _fetch(store: Store, key: str) -> Program | None:
    item = store.get(KIND, key)
    return item and Program(item.files[_FILE], item.record)


@contextmanager
def _alone(lock: Path) -> Iterator[None]:
    """Lets one process compile while the rest wait. Without the lock, only time is lost."""
    from filelock import FileLock

    with ExitStack() as held:
        with suppress(OSError):
            held.enter_context(FileLock(lock, timeout=_PATIENCE))
        try:
            yield
        finally:
            with suppress(OSError):
                lock.unlink()


def _compile(entry: Callable[..., int]) -> Program:
    _say("compiling the simulator; later runs will reuse it")
    from ttc.sim.compiled.compiler import compile_program

    return compile_program(entry)


def _say(message: str) -> None:
    print(f"ttc: {message}", file=sys.stderr)
