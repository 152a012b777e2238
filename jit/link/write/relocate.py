"""Writes final addresses into a section's bytes."""

from collections.abc import Mapping
from struct import Struct

from ttc.chips import riscv
from ttc.diagnostics import Diagnostic, Error, suggest
from ttc.link.sections import Kind, Relocation, Section

_WORD = Struct("<I")
_FORMS = {
    Kind.BRANCH: "branch",
    Kind.JAL: "jump",
    Kind.HI20: "upper",
    Kind.LO12_I: "immediate",
    Kind.LO12_S: "store",
    Kind.MARK: "immediate",
}
_REACH = {
    Kind.BRANCH: "a branch reaches 4 KiB",
    Kind.JAL: "a jump or a call reaches 1 MiB",
    Kind.MARK: "a mark routine must lie in the first 2 KiB of L1",
}


def relocate(
    section: Section, start: int, addresses: Mapping[int, int], symbols: Mapping[str, int]
) -> bytes:
    """The bytes of `section` when it is at `start`, and the other sections at `addresses`.

    One that is only zeroed has none.
    """
    code = bytearray(section.data or b"")

    def patch(offset: int, form: str, immediate: int) -> None:
        (word,) = _WORD.unpack_from(code, offset)
        _WORD.pack_into(code, offset, riscv.with_immediate(word, form, immediate))

    for relocation in section.relocations:
        offset, kind, target, addend, _ = relocation
        if isinstance(target, int):
            value = addresses[target] + addend
        elif target in symbols:
            value = symbols[target] + addend
        else:
            message = f"`{target}` is not defined, but {section.file} refers to it"
            hint = suggest(target, symbols)
            raise Error(Diagnostic("E0410", message, section.span_at(offset), hint))
        if kind is Kind.WORD:
            _WORD.pack_into(code, offset, value & riscv.WORD)
        elif kind is Kind.CALL:
            high, low = riscv.split(value - start - offset)
            patch(offset, "upper", high)
            patch(offset + 4, "immediate", low)
        else:
            immediate = _immediate(kind, value, start + offset)
            if immediate not in riscv.IMMEDIATES[_FORMS[kind]]:
                raise _out_of_reach(section, relocation, start + offset, value)
            patch(offset, _FORMS[kind], immediate)
    return bytes(code)


def _immediate(kind: Kind, value: int, at: int) -> int:
    if kind is Kind.BRANCH or kind is Kind.JAL:
        return riscv.signed(value - at)
    if kind is Kind.HI20:
        return riscv.split(value)[0]
    if kind is Kind.LO12_I or kind is Kind.LO12_S:
        return riscv.split(value)[1]
    return value


def _out_of_reach(section: Section, relocation: Relocation, at: int, value: int) -> Error:
    message = f"the instruction at {at:#x} in {section.name} cannot reach {value:#x}"
    reach = _REACH[relocation.kind]
    return Error(Diagnostic("E0411", message, section.span_at(relocation.offset), notes=(reach,)))
