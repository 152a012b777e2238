"""Runs the DWARF 4 line program of a relocatable object, for addresses and line numbers alone."""

from collections.abc import Mapping, Sequence

COPY, ADVANCE_PC, ADVANCE_LINE, SET_FILE, SET_COLUMN = 1, 2, 3, 4, 5
CONST_ADD_PC, FIXED_ADVANCE_PC = 8, 9
EXTENDED, END_SEQUENCE, SET_ADDRESS, SET_DISCRIMINATOR = 0, 1, 2, 4


def read_rows(
    program: bytes, relocated: Mapping[int, Sequence[tuple[int, int]]]
) -> list[tuple[int, int, int]]:
    """Rows of section, offset and line.

    `relocated` gives the section and offset of the labels that an operand refers to: one for an
    address, and two, the later first, for a distance that relaxation might change.
    """
    end = 4 + int.from_bytes(program[:4], "little")
    at = 10 + int.from_bytes(program[6:10], "little")
    step, _, _, line_base, line_range, first_special = program[10:16]
    line_base -= 256 * (line_base > 127)
    rows = []
    section, offset, line = 0, 0, 1
    while at < end:
        opcode = program[at]
        at += 1
        if opcode >= first_special:
            advance, change = divmod(opcode - first_special, line_range)
            offset += advance * step
            line += line_base + change
            rows.append((section, offset, line))
        elif opcode == ADVANCE_LINE:
            change, after = _read_leb(program, at)
            line += change - ((program[after - 1] & 0x40) << 7 * (after - at) - 6)
            at = after
        elif opcode == COPY:
            rows.append((section, offset, line))
        elif opcode in (ADVANCE_PC, FIXED_ADVANCE_PC):
            labels = relocated.get(at)
            if opcode == ADVANCE_PC:
                advance, at = _read_leb(program, at)
                advance *= step
            else:
                advance, at = int.from_bytes(program[at : at + 2], "little"), at + 2
            offset += labels[0][1] - labels[1][1] if labels else advance
        elif opcode == CONST_ADD_PC:
            offset += (255 - first_special) // line_range * step
        elif opcode == EXTENDED:
            length, at = _read_leb(program, at)
            if program[at] == SET_ADDRESS:
                section, offset = relocated[at + 1][0]
            elif program[at] == END_SEQUENCE:
                rows.append((section, offset, 0))
                line = 1
            at += length
        else:
            for _ in range(program[15 + opcode]):
                _, at = _read_leb(program, at)
    return rows


def _read_leb(data: bytes, at: int) -> tuple[int, int]:
    """An unsigned LEB128 number, and the offset after it."""
    value = shift = 0
    while True:
        byte = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, at
        shift += 7
