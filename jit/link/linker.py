"""The link as a table of contents: `arrange` decides every address, `write` makes the ELF."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ttc.diagnostics import suggest
from ttc.link.place.layout import check_overlaps, lay_out
from ttc.link.place.matching import assign_sections
from ttc.link.place.placement import Placement
from ttc.link.place.relax import relax
from ttc.link.place.resolve import merge
from ttc.link.script.model import Script, script_error
from ttc.link.sections import Object, Section
from ttc.link.write.dwarf import write_dwarf
from ttc.link.write.executable import write_elf
from ttc.link.write.relocate import relocate


class Arranged(NamedTuple):
    """A link in which every address is decided, and nothing is written yet."""

    sections: tuple[Section, ...]  # unused ones too; they have no address
    placement: Placement
    entry: int


def arrange(objects: Sequence[Object], script: Script, defined: Mapping[str, int]) -> Arranged:
    """`defined` are symbols from outside, as with ld's --defsym. Regions may end up overfull."""
    sections, constants = merge(objects)
    defined = {**defined, **constants}
    assignment = assign_sections(script, sections)
    sections = relax(sections, assignment.neighbourhood)
    placement = lay_out(script, sections, assignment, defined)
    if all(region.free >= 0 for region in placement.regions.values()):
        check_overlaps(script, placement)  # an overflow is the better explanation of one
    entry = script["entry"]
    if entry not in placement.symbols:
        message = f"the entry point `{entry}` is not defined"
        raise script_error(script, 0, "E0410", message, suggest(entry, placement.symbols))
    return Arranged(sections, placement, placement.symbols[entry] & 0xFFFFFFFF)


def write(arranged: Arranged, name: str, extras: Mapping[str, bytes]) -> bytes:
    """The ELF, with DWARF under the unit name `name`, and `extras` as further sections."""
    sections, placement, entry = arranged
    addresses = placement.addresses
    contents = {
        index: relocate(sections[index], address, addresses, placement.symbols)
        for index, address in addresses.items()
    }
    code = [(address, sections[n]) for n, address in addresses.items() if sections[n].executable]
    return write_elf(placement, sections, contents, entry, {**extras, **write_dwarf(name, code)})
