"""The edits to optimised IR that must wait until LLVM has stopped moving code about."""

import re
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, Error
from ttc.ir.linkage import KERNEL_ENTRY, PLACEHOLDER_WIDTHS, PLACEHOLDERS_PER_WIDTH

_PLACEHOLDER = re.compile(
    r"call void @ttc\.\w+\(i32 (\d+)"
    r"(?:, i32 (?:\w+ )*?(%[\w.]+|-?\d+|poison|undef))?\)(?: #\d+)?"
)
_STRAY_STORE = re.compile(r"store volatile i(\d+) [^\n]*inttoptr \(i32 (-\d{1,4}) to ptr\)")
_WIDE_SHIFT = re.compile(r"(?:shl|lshr|ashr)[\w ]* i64 [^,\n]+, %|@llvm\.fsh[lr]\.i64")


class Finished(NamedTuple):
    """The edited LLVM IR, and the numbers of the placeholders in it."""

    text: str
    placeholders: tuple[int, ...]


def finish(text: str) -> Finished:
    """The text that code is generated from, and the placeholders that are left in it."""
    _refuse_stray_stores(text)
    text, placeholders = _store_placeholders(text)
    if any(_WIDE_SHIFT.search(line) for line in text.split("\n") if "i64" in line):
        # At its smallest setting LLVM calls a library to shift 64 bits, and there is none.
        text = text.replace("minsize ", "")
    return Finished(_without_saved_registers(text), placeholders)


def placeholder_in(line: str) -> int | None:
    """The number of the placeholder on a line of LLVM IR, from before `finish` or after it."""
    if call := _PLACEHOLDER.search(line):
        return int(call[1])
    store = _STRAY_STORE.search(line)
    if not store or int(store[2]) < -PLACEHOLDERS_PER_WIDTH:
        return None
    width = PLACEHOLDER_WIDTHS.index(int(store[1]) // 8)
    return width * PLACEHOLDERS_PER_WIDTH - 1 - int(store[2])


def _without_saved_registers(text: str) -> str:
    """The firmware saves s0-s11 for every kernel, but LLVM skips that only in a function whose
    callers it can see. So the entry becomes local, under a caller that is never emitted."""
    entry = f"void @{KERNEL_ENTRY}()"
    if f"define dso_local {entry}" not in text:
        return text
    body = f"{{\nnotail call {entry}\nret void\n}}"
    caller = f"define available_externally void @ttc.firmware() {body}"
    return text.replace(f"define dso_local {entry}", f"define internal {entry}") + caller


def _refuse_stray_stores(text: str) -> None:
    for address in (int(store[2]) for store in _STRAY_STORE.finditer(text)):
        if address >= -PLACEHOLDERS_PER_WIDTH - 4:
            message = f"the kernel stores to {address & 0xFFFFFFFF:#x}, where nothing is mapped"
            raise Error(Diagnostic("E0210", message, help="check the addresses of its pointers"))


def _store_placeholders(text: str) -> tuple[str, tuple[int, ...]]:
    """Turn each placeholder into a store of exactly one instruction, for the linker to find."""
    found = set()

    def store(call: re.Match[str]) -> str:
        found.add(number := int(call[1]))
        width = PLACEHOLDER_WIDTHS[number // PLACEHOLDERS_PER_WIDTH]
        value = call[2] if call[2] and call[2] not in ("poison", "undef") else "0"
        address = f"ptr inttoptr (i32 {-1 - number % PLACEHOLDERS_PER_WIDTH} to ptr), align {width}"
        if value == "0" or width == 4:
            return f"store volatile i{8 * width} {value}, {address}"
        narrowing = f"%used.{call.start()} = trunc i32 {value} to i{8 * width}"
        return f"{narrowing}\nstore volatile i{8 * width} %used.{call.start()}, {address}"

    text = _PLACEHOLDER.sub(store, text)
    assert "call void @ttc." not in text, "LLVM changed a placeholder"
    return text, tuple(sorted(found))
