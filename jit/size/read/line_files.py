"""The table of files at the head of a DWARF line program."""

import posixpath
from typing import Any

from elftools.dwarf.enums import DW_FORM_raw2name

_FIXED_FIELDS = 5  # bytes of a DWARF 5 header between its length and its count of opcodes


def file_names(unit: Any) -> dict[int, str]:
    """A unit's files by number. They count from 0 since DWARF 5, and from 1 before."""
    attributes = unit.get_top_DIE().attributes
    if "DW_AT_stmt_list" not in attributes:
        return {}
    _refuse_empty_entries(unit, attributes["DW_AT_stmt_list"].value)
    program = unit.dwarfinfo.line_program_for_CU(unit)
    root = text(attributes["DW_AT_comp_dir"].value) if "DW_AT_comp_dir" in attributes else ""
    first = 0 if program["version"] >= 5 else 1
    folders = [""] * first + [text(folder) for folder in program["include_directory"]]
    return {
        number: posixpath.normpath(posixpath.join(root, folders[file.dir_index], text(file.name)))
        for number, file in enumerate(program["file_entry"], first)
    }


def text(raw: bytes) -> str:
    """A DWARF string, which need not be valid UTF-8."""
    return raw.decode(errors="replace")


def _refuse_empty_entries(unit: Any, offset: int) -> None:
    """Entries that take no bytes can be claimed by the billion, and pyelftools would list them."""
    structs, stream = unit.structs, unit.dwarfinfo.debug_line_sec.stream

    def read(kind: str) -> Any:
        return getattr(structs, f"Dwarf_{kind}")("").parse_stream(stream)

    stream.seek(offset)
    read("initial_length")
    if read("uint16") < 5:
        return
    stream.read(2 + structs.dwarf_format // 8 + _FIXED_FIELDS)
    stream.read(max(read("uint8") - 1, 0))
    for _table in ("folders", "files"):
        forms = [(read("uleb128"), read("uleb128"))[1] for _ in range(read("uint8"))]
        for _ in range(read("uleb128")):
            start = stream.tell()
            for form in forms:
                structs.Dwarf_dw_form[DW_FORM_raw2name[form]].parse_stream(stream)
            if stream.tell() == start:
                raise ValueError("an entry of no bytes")
