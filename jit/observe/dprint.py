"""Device print. A RISC sends a print's number and its values; the text is put together here.

Output is by whole lines, each with tt-metal's prefix, so that RISCs never interrupt each other.
"""

import re
import struct
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from ttc.chips.chip import ETHERNET_RISCS, firmware_of
from ttc.chips.formats import FORMATS, Format
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus
from ttc.ir.interface import Print, PrintedValue
from ttc.observe.logs import LogFile, generated_folder, printable_with_tabs
from ttc.support import environment

RISC_NAMES = {"brisc": "BR", "ncrisc": "NC", "trisc0": "TR0", "trisc1": "TR1", "trisc2": "TR2"}
RISC_NAMES |= dict.fromkeys(ETHERNET_RISCS, "ER")

_SCALAR_CODES = {"float": "f", "int": "i", "i32": "i", "i64": "q", "u64": "Q"}  # the rest are "I"
_NOT_THE_OTHER = -(1 << 63)
_CORE = r"\(?(\d{1,3}),(\d{1,3})\)?"
_CORE_RANGE = re.compile(rf"{_CORE}(?:-{_CORE})?(?:,|$)")
_EVERY_CORE = ((0, 0), (999, 999))

Rectangles = tuple[tuple[Coordinate, Coordinate], ...]


class Filter(NamedTuple):
    """Whose prints are shown, and where. The others are drained and dropped."""

    workers: Rectangles = (_EVERY_CORE,)
    ethernet: Rectangles = (_EVERY_CORE,)
    riscs: frozenset[str] = frozenset(RISC_NAMES)
    devices: frozenset[int] | None = None
    prefix: bool = True
    file: str | None = None
    file_per_risc: bool = False

    @classmethod
    def from_environment(cls, cores: str | None = None) -> "Filter":
        """tt-metal's TT_METAL_DPRINT_* variables. `cores` overrides ..._CORES.

        As there, naming the cores of one kind leaves the other kind silent.
        """
        workers, ethernet = (
            cores or environment.DPRINT_CORES.text,
            environment.DPRINT_ETH_CORES.text,
        )
        if not (workers or ethernet):
            workers = ethernet = "all"
        return cls(
            _parse_cores("CORES", workers) if workers else (),
            _parse_cores("ETH_CORES", ethernet) if ethernet else (),
            _parse_riscs(environment.DPRINT_RISCVS.text),
            _parse_devices(environment.DPRINT_CHIPS.text),
            prefix=environment.DPRINT_PREPEND.text != "0",
            file=environment.DPRINT_FILE.text or None,
            file_per_risc=environment.DPRINT_ONE_FILE_PER_RISC.is_on,
        )

    def shows(self, device: int, core: Coordinate, risc: str) -> bool:
        """Whether this RISC's prints are wanted."""
        (x, y), rectangles = core, self.ethernet if risc in ETHERNET_RISCS else self.workers
        return (
            risc in self.riscs
            and (self.devices is None or device in self.devices)
            and any(x0 <= x <= x1 and y0 <= y <= y1 for (x0, y0), (x1, y1) in rectangles)
        )


@dataclass
class _Stream:
    """What one RISC has sent that is not yet a whole print, and not yet a whole line."""

    data: bytearray = field(default_factory=bytearray)
    text: str = ""


class Printer:
    """Turns the words that RISCs print into lines of text."""

    def __init__(self, device: int, shown: Filter) -> None:
        self._device = device
        self._shown = shown
        self._streams: dict[tuple[Coordinate, str], _Stream] = {}
        self._files: dict[Path, LogFile] = {}

    def feed(self, core: Coordinate, risc: str, data: bytes, prints: Sequence[Print]) -> None:
        """Take the next bytes of a RISC's ring. They may start and end in the middle of a print."""
        if not self._shown.shows(self._device, core, risc):
            return
        stream = self._streams.setdefault((core, risc), _Stream())
        stream.data += data
        *lines, stream.text = (stream.text + "".join(_take_prints(stream.data, prints))).split("\n")
        self._write(core, risc, lines)

    def finish(self) -> None:
        """End the lines that a launch has left open."""
        streams, self._streams = self._streams, {}
        for (core, risc), stream in streams.items():
            self._write(core, risc, [stream.text] if stream.text else [])

    def _write(self, core: Coordinate, risc: str, lines: list[str]) -> None:
        if not lines:
            return
        (x, y), shown = core, self._shown
        prefixed = shown.prefix and not shown.file_per_risc
        prefix = f"{self._device}:{x}-{y}:{RISC_NAMES[risc]}: " if prefixed else ""
        text = printable_with_tabs("".join(f"{prefix}{line}\n" for line in lines))
        if shown.file_per_risc:
            kind = "ethernet" if risc in ETHERNET_RISCS else "worker"
            name = f"device-{self._device}_{kind}-core-{x}-{y}_{firmware_of(risc).upper()}.txt"
            path = generated_folder() / "dprint" / name
        elif shown.file:
            path = Path(shown.file)
        else:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        self._files.setdefault(path, LogFile(path)).write(text)


def _take_prints(data: bytearray, prints: Sequence[Print]) -> Iterator[str]:
    """The text of each whole print at the front of `data`, which is removed."""
    while data:
        index = int.from_bytes(data[:4], "little")
        if index >= len(prints):
            message = f"a print buffer was overwritten: this kernel has no print number {index}"
            raise Error(Diagnostic("E0833", message), ExitStatus.FAULT)
        parts = prints[index].parts
        values = [part for part in parts if not isinstance(part, str)]
        if len(data) < 4 + sum(struct.calcsize(_layout(value)) for value in values):
            return
        del data[:4]
        yield "".join(part if isinstance(part, str) else _take_value(data, part) for part in parts)


def _layout(value: PrintedValue) -> str:
    """The `struct` format of a value's words."""
    match value.details:
        case ("tile", format, int(rows), int(columns)):
            known = FORMATS[str(format)]
            code = "f" if known.kind != "integer" else "i" if known.signed else "I"
            return f"<{rows * columns}{code}"
    other = "q" if value.details[:1] == ("or",) else ""
    return f"<{_SCALAR_CODES.get(value.type, 'I')}{other}"


def _take_value(data: bytearray, value: PrintedValue) -> str:
    layout = _layout(value)
    numbers = struct.unpack_from(layout, data)
    del data[: struct.calcsize(layout)]
    match value.details:
        case ("tile", format, _, int(columns)):
            spec = value.spec or ("g" if _is_short_float(FORMATS[str(format)]) else "")
            cells = [_show(number, spec) for number in numbers]
            rows = (cells[start : start + columns] for start in range(0, len(cells), columns))
            return "\n".join(map(" ".join, rows))
        case ("or", other_type) if numbers[1] != _NOT_THE_OTHER:  # Python's value has that type
            return _show(bool(numbers[1]) if other_type == "bool" else numbers[1], value.spec)
    return _show(bool(numbers[0]) if value.type == "bool" else numbers[0], value.spec)


def _is_short_float(format: Format) -> bool:
    return format.kind != "integer" and format.bits < 32


def _show(number: float, spec: str) -> str:
    if isinstance(number, float):
        number = float(str(np.float32(number))) if not spec else number  # 0.1, not 0.100000001
    try:
        return format(number, spec)
    except (ValueError, OverflowError):  # such as `:c` of a negative number
        return str(number)


def _parse_cores(variable: str, text: str) -> Rectangles:
    rest, rectangles = "".join(text.split()), []
    if rest.lower() in ("all", "worker"):
        return (_EVERY_CORE,)
    while match := _CORE_RANGE.match(rest):
        x0, y0 = int(match[1]), int(match[2])
        x1, y1 = (int(match[3]), int(match[4])) if match[3] else (x0, y0)
        rectangles.append(((min(x0, x1), min(y0, y1)), (max(x0, x1), max(y0, y1))))
        rest = rest[match.end() :]
    if rest or not rectangles:
        _refuse(variable, text, "all, 0,0 or (0,0),(1,1) or (0,0)-(3,3)")
    return tuple(rectangles)


def _parse_riscs(text: str) -> frozenset[str]:
    known = {name: {risc} for risc, name in RISC_NAMES.items()}
    known |= {risc.upper(): {risc} for risc in RISC_NAMES}
    known |= {"TR*": {"trisc0", "trisc1", "trisc2"}, "ALL": set(RISC_NAMES)}
    known |= {name: set(ETHERNET_RISCS) for name in ("ER", "ER0", "ER1", "ER*")}
    words = re.findall(r"[^,+\s]+", text.upper()) or ["ALL"]
    if not known.keys() >= set(words):
        _refuse("RISCVS", text, "a list of BR, NC, TR0, TR1, TR2, TR* and ER, such as BR+NC")
    return frozenset(risc for word in words for risc in known[word])


def _parse_devices(text: str) -> frozenset[int] | None:
    if text.lower() in ("", "all"):
        return None
    if not re.fullmatch(r"\d{1,6}(\s*,\s*\d{1,6})*", text):
        _refuse("CHIPS", text, "all, or device numbers such as 0,1")
    return frozenset(map(int, text.split(",")))


def _refuse(variable: str, text: str, expected: str) -> NoReturn:
    message = f"TT_METAL_DPRINT_{variable} cannot be `{text[:80]}`"
    raise Error(Diagnostic("E0804", message, help=f"write {expected}"))
