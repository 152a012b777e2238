"""Everything that decides a build, beside the source."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, NoReturn

from ttc.abi.archs import ARCHS
from ttc.chips.chip import RISCS
from ttc.diagnostics import Diagnostic, Error, suggest
from ttc.options.compiling import CompileOptions
from ttc.options.selector import Selector
from ttc.support import environment
from ttc.support.quantities import parse_bytes

LIMIT_NAMES = (
    *(f"{risc}.{part}" for risc in RISCS for part in ("firmware", "text", "data", "stack")),
    "program",
    "l1",
)
MAX_LIMIT = 1 << 31
_SWITCHES = ("sweep", "profile_sync", "watcher", "dprint", "fit")
_EXAMPLES = {
    "arch": '"blackhole"',
    "consts": '{"DEPTH": 4}',
    "limits": '{"trisc1.text": "16K"}',
    "linker_script": '"kernel.ld"',
    "outline": '["scale"]',
    "profile": '"all"',
    "roll": '["add.py:12"]',
}


class Options(NamedTuple):
    arch: str = "wormhole"
    consts: Mapping[str, object] = {}
    """Pinned constants: Python values, formats, or the text after `-D NAME=`."""
    sweep: bool = False
    profile: str = "off"
    profile_sync: bool = False
    watcher: bool = False
    dprint: bool = False
    fit: bool = False
    roll: tuple[str, ...] = ()
    """Unrolled loops to keep as loops, each as FILE:LINE."""
    outline: tuple[str, ...] = ()
    limits: Mapping[str, int] = {}
    linker_script: str | None = None

    @classmethod
    def from_environment(cls, **given: Any) -> "Options":
        """Options as users give them. The environment decides what is left out, or is None."""
        profile = "all" if environment.DEVICE_PROFILER.is_on else "off"
        options: dict[str, Any] = {
            "profile": environment.PROFILE.text or profile,
            "watcher": environment.WATCHER.is_on,
            "dprint": bool(environment.DPRINT_CORES.text),
        }
        for name, value in given.items():
            if value is not None:
                options[name] = _READERS[name](name, value) if name in _READERS else value
        return cls(**options)

    def check(self) -> None:
        """Refuse what is wrong whichever kernel is built."""
        check_arch(self.arch)
        Selector.parse(self.profile)
        self.for_front_end()
        for name, size in self.limits.items():
            check_limit(name, size)

    def exact(self) -> "Options":
        """With constants whose `repr` can be a key. NumPy and PyTorch round theirs."""
        return self._replace(consts={name: _plain(value) for name, value in self.consts.items()})

    def for_front_end(self) -> CompileOptions:
        loops = tuple(sorted(set(map(parse_place, self.roll))))
        helpers = tuple(sorted(set(self.outline)))
        return CompileOptions(self.arch, bool(self.watcher), bool(self.dprint), loops, helpers)

    def arguments(self) -> list[str]:
        """The words of a command line that give these options."""
        words = ["--arch", self.arch] if self.arch != Options().arch else []
        for name, value in self.consts.items():
            words += ["-D", f"{name}={value}"]
        if self.profile.startswith("-"):
            words.append(f"--profile={self.profile}")
        elif self.profile != "off":
            words += ["--profile", self.profile]
        words += [f"--{name.replace('_', '-')}" for name in _SWITCHES if getattr(self, name)]
        for option, values in (
            ("--roll", self.roll),
            ("--outline", self.outline),
            ("--limit", [f"{name}={size}" for name, size in self.limits.items()]),
            ("--linker-script", [self.linker_script] if self.linker_script else []),
        ):
            for text in values:
                words += [option, text]
        return words


def check_arch(arch: str) -> None:
    if arch not in ARCHS:
        help = suggest(str(arch), ARCHS) or f"choose from {', '.join(ARCHS)}"
        _refuse(f"there is no chip called `{arch}`", help)


def check_limit(name: str, size: int) -> None:
    if name not in LIMIT_NAMES:
        names = "the limits are CORE.firmware, CORE.text, CORE.data, CORE.stack, program and l1"
        _refuse(f"there is no limit called `{name}`", suggest(name, LIMIT_NAMES) or names)
    if not isinstance(size, int) or not 0 <= size <= MAX_LIMIT:
        _refuse(f"the limit `{name}` cannot be {size!r}", "give a number of bytes from 0 to 2G")


def parse_place(text: str) -> tuple[str, int]:
    file, _, line = text.rpartition(":")
    if not (file and line.isascii() and line.isdigit() and len(line) < 10):
        _refuse(f"--roll: `{text}` is not a place", "name the loop as FILE:LINE, such as add.py:12")
    return file, int(line)


def _text(name: str, value: object) -> str:
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(text, str):
        _refuse_type(name, value)
    return text


def _texts(name: str, value: object) -> tuple[str, ...]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(_text(name, item) for item in items)


def _mapping(name: str, value: object) -> dict[str, object]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        _refuse_type(name, value)
    return dict(value)


def _sizes(name: str, value: object) -> dict[str, int]:
    return {limit: parse_bytes(str(size), limit) for limit, size in _mapping(name, value).items()}


def _refuse_type(name: str, value: object) -> NoReturn:
    _refuse(f"`{name}` cannot be {value!r:.80}", f"write it as in `{name}={_EXAMPLES[name]}`")


_READERS: dict[str, Callable[[str, object], object]] = {
    **dict.fromkeys(("arch", "profile", "linker_script"), _text),
    **dict.fromkeys(("roll", "outline"), _texts),
    "consts": _mapping,
    "limits": _sizes,
}


def _plain(value: Any) -> object:
    if type(value) in (list, tuple):
        return tuple(map(_plain, value))
    return value.item() if hasattr(value, "item") and not getattr(value, "shape", ()) else value


def _refuse(message: str, help: str) -> NoReturn:
    raise Error(Diagnostic("E0602", message, help=help))
