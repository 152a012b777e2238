"""The table of the build options. Their flags, checks and parts of cache keys all come from it.

A new option is a row here, a field of `Options`, and a keyword of `ttc.build` if it is public.
One that changes the code is a field of `CompileOptions` too.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, NoReturn

from ttc.abi.archs import ARCHS, abi_of
from ttc.chips.chip import CHIPS, ETHERNET_RISCS, L1_ALIGNMENT, RISCS
from ttc.diagnostics import Diagnostic, Error, suggest
from ttc.options.selector import Selector
from ttc.support.quantities import parse_bytes

LIMIT_NAMES = (
    *(f"{risc}.{part}" for risc in RISCS for part in ("firmware", "text", "data", "stack")),
    *(f"{risc}.{part}" for risc in ETHERNET_RISCS for part in ("text", "data", "stack")),
    "erisc.l1",
    "program",
    "l1",
)
MAX_LIMIT = 1 << 31
RUNTIMES = ("native", "metal")

Key = Literal["variants", "code", "link"]
"""What an option decides: which variants are built, the code of each, or only how it is linked."""


class Option(NamedTuple):
    """One row of the table."""

    name: str  # of the field of `Options`, and of the keyword of `ttc.build`
    flag: str
    form: Literal["switch", "toggle", "value", "address", "list", "pairs"]  # a toggle has --no-
    key: Key | None  # the first cache key that it enters
    help: str
    metavar: str = ""
    example: str = ""  # of what follows the flag
    reader: Callable[..., object] = str  # checks and parses a value, an item, or a name and value

    def read(self, given: Any) -> object:
        """The field of `Options` for what a user gave, in Python or on the command line."""
        if self.form == "value":
            return self.reader(self._text(given, f'"{self.example}"'))
        if self.form == "address":
            return parse_bytes(str(given), self.flag)
        if self.form == "list":
            items = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
            return tuple(self.reader(self._text(item, f'["{self.example}"]')) for item in items)
        if self.form == "pairs":
            if not (isinstance(given, Mapping) and all(isinstance(name, str) for name in given)):
                self._refuse_type(given, '{{"{}": "{}"}}'.format(*self.example.split("=")))
            return {name: self.reader(name, value) for name, value in given.items()}
        return bool(given)

    def words(self, value: Any) -> list[str]:
        """The words of a command line that give a value other than the default."""
        if self.form in ("switch", "toggle"):
            return [self.flag]
        if self.form == "address":
            return [self.flag, hex(value)]
        if self.form == "pairs":
            value = [f"{name}={item}" for name, item in value.items()]
        words: list[str] = []
        for text in [str(value)] if self.form == "value" else value:
            # A separate word that starts with a dash would be taken for an option.
            words += [f"{self.flag}={text}"] if text.startswith("-") else [self.flag, text]
        return words

    def inputs(self, value: Any) -> dict[str, str]:
        """Its part of a cache key, labelled as `ttc cache why` shows it."""
        if self.form == "pairs":
            return {f"{self.flag} {name}": repr(item) for name, item in value.items()}
        if self.form == "list":
            return {self.flag: " ".join(sorted(set(value))) or "none"}
        if self.form == "address":
            return {} if value is None else {self.flag: hex(value)}
        if self.form == "value":
            return {self.flag: "none" if value is None else str(value)}
        return {self.flag: "on" if value else "off"}

    def _text(self, given: object, example: str) -> str:
        text = os.fspath(given) if isinstance(given, os.PathLike) else given
        if not isinstance(text, str):
            self._refuse_type(given, example)
        return text

    def _refuse_type(self, given: object, example: str) -> NoReturn:
        help = f"write it as in `{self.name}={example}`"
        _refuse(f"`{self.name}` cannot be {given!r:.80}", help)


def read_arch(arch: str) -> str:
    """Refuse a chip that ttc does not know."""
    if arch not in ARCHS:
        help = suggest(arch, ARCHS) or f"choose from {', '.join(ARCHS)}"
        _refuse(f"there is no chip called `{arch}`", help)
    return arch


def read_runtime(runtime: str) -> str:
    """Refuse a runtime that ttc does not know."""
    if runtime not in RUNTIMES:
        help = "choose `native`, which is ttc's own firmware, or `metal`, for an op of ttnn"
        _refuse(f"there is no runtime called `{runtime}`", help)
    return runtime


def has_runtime(arch: str, runtime: str) -> bool:
    """tt-metal's firmware is today's, so it does not go with the limits of 2024."""
    return runtime == "native" or arch in CHIPS


def check_host(arch: str, runtime: str, l1_base: int | None, script: str | None) -> None:
    """Refuse options that do not go with the runtime."""
    if runtime == "metal" and script is not None:
        message = "--linker-script has no effect under tt-metal, whose own script places the code"
        _refuse(message, "leave it out; to keep headroom, lower a limit with --limit")
    if not has_runtime(arch, runtime):
        message = f"`{arch}` is a memory map of ttc's own firmware, so it has no runtime `metal`"
        _refuse(message, f"under tt-metal, choose from {', '.join(CHIPS)}")
    if l1_base is None:
        return
    if runtime != "metal":
        _refuse("--l1-base is an address under tt-metal", "add --runtime metal")
    usual = abi_of(arch, runtime, None)
    lowest, highest = usual.config.start, usual.chip.l1_size - usual.tensix.mailbox.size
    if l1_base % L1_ALIGNMENT or not lowest < l1_base < highest:
        help = f"give ttnn.get_allocator_base_address(device, L1), usually {usual.config.end:#x}"
        _refuse(f"--l1-base: no circular buffer can start at {l1_base:#x} on {arch}", help)


def read_limit(name: str, size: object) -> int:
    """The bytes to which a limit is set, from a number or from text such as `17K`."""
    if name not in LIMIT_NAMES:
        names = "the limits are CORE.firmware, .text, .data and .stack, program, l1 and erisc.l1"
        _refuse(f"there is no limit called `{name}`", suggest(name, LIMIT_NAMES) or names)
    if (count := parse_bytes(str(size), f"--limit {name}")) > MAX_LIMIT:
        _refuse(f"the limit `{name}` cannot be {count}", "give a number of bytes from 0 to 2G")
    return count


def split_location(text: str) -> tuple[str, int]:
    """The file and the line of a `--roll FILE:LINE`."""
    file, _, line = text.rpartition(":")
    if not (file and line.isascii() and line.isdigit() and len(line) < 10):
        help = "name the loop as FILE:LINE, such as add.py:12"
        _refuse(f"--roll: `{text}` is not a file and a line", help)
    return file, int(line)


def _read_location(text: str) -> str:
    return "{}:{}".format(*split_location(text))


def _refuse(message: str, help: str) -> NoReturn:
    raise Error(Diagnostic("E0602", message, help=help))


# fmt: off
OPTIONS = {option.name: option for option in (
    Option("arch", "--arch", "value", "code",
           f"the chip: {', '.join(ARCHS)} (default: wormhole)", "A", "blackhole", read_arch),
    Option("consts", "-D", "pairs", "variants",  # only the kernel knows a constant's type
           "set a Const parameter", "NAME=VALUE", "DEPTH=4", lambda _name, value: value),
    Option("sweep", "--sweep", "switch", "variants", "build every variant that @ttc.sweep lists"),
    Option("profile", "--profile", "value", "link",
           "the zones to time: off, kernel, all, or globs such as all,-qk@trisc1",
           "SEL", "all", Selector),
    Option("profile_sync", "--profile-sync", "switch", "link",
           "zones wait until the engines have finished"),
    Option("watcher", "--watcher", "toggle", "code", "compile asserts and the watcher's checks in"),
    Option("dprint", "--dprint", "toggle", "code", "compile prints in"),
    Option("fit", "--fit", "switch", None, "if it overflows, apply the cheapest fix"),
    Option("roll", "--roll", "list", "code",
           "keep an unrolled loop as a loop", "FILE:LINE", "add.py:12", _read_location),
    Option("outline", "--outline", "list", "code",
           "call this helper instead of copying it (or: repeated-code)", "NAME", "scale"),
    Option("limits", "--limit", "pairs", "link",
           "set a limit: trisc1.text=17K", "NAME=BYTES", "trisc1.text=17K", read_limit),
    Option("linker_script", "--linker-script", "value", "link",
           "link the kernels with this GNU ld script or template", "F", "kernel.ld"),
    Option("runtime", "--runtime", "value", "code",
           "native (default), or metal for an op of ttnn", "R", "metal", read_runtime),
    Option("l1_base", "--l1-base", "address", "code",
           "under metal, where ttnn puts the first circular buffer", "ADDRESS", "0x19d60"),
)}
# fmt: on
