"""Links a chip's firmware, and a kernel's binaries against it."""

import json
from collections.abc import Callable, Mapping, Sequence

from ttc.abi.model import Abi
from ttc.abi.services import SERVICE_PREFIX
from ttc.chips.chip import DATA_RAM, L1_ALIGNMENT, Region, firmware_of
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Span
from ttc.ir.linkage import Placeholder
from ttc.link.elf import SHF_EXECINSTR, align
from ttc.link.limits.capacity import rooms
from ttc.link.limits.model import override_of
from ttc.link.linked import FIRMWARE_DATA_END, FIRMWARE_END, Linked
from ttc.link.linker import Arranged, arrange, write
from ttc.link.loadable import check_apart, check_in_text_region, check_loadable
from ttc.link.objects.placeholders import MARK_PREFIX, Routine, load_unit
from ttc.link.place.placement import Output
from ttc.link.script.model import Script
from ttc.link.sections import Object
from ttc.link.unit import NOTES_SCHEMA, NOTES_SECTION, Mark, Notes, Unit, ZoneSpan

MARK_BYTES = 4
_FOR_KERNELS = (MARK_PREFIX, SERVICE_PREFIX)  # how the symbols start that firmware offers them


def link_firmware(
    abi: Abi, risc: str, unit: Unit, startup: Sequence[Object], script: Script
) -> Linked:
    """One RISC's firmware, with the symbols that it exports to kernels."""
    routine = mark_routines(risc, lambda _zone, _risc: False, sync=False)
    compiled = _load(abi, risc, unit, "firmware.o", routine)
    arranged = arrange([*startup, compiled], script, {})
    exports = {
        name: value
        for name, value in arranged.placement.symbols.items()
        if name.startswith(_FOR_KERNELS) or name in (FIRMWARE_END, FIRMWARE_DATA_END)
    }
    load_bytes = sum(
        output.size for output in arranged.placement.outputs.values() if output.has_bytes
    )
    linked = measure(arranged, script, load_bytes)._replace(exports=exports)
    memory = abi.riscs[risc]
    limits = {"text": memory.firmware.size, "data": memory.data.size - memory.stack}
    return finish(linked, arranged, routine, Notes(NOTES_SCHEMA, abi.arch, risc, None, limits))


def link_kernels(
    abi: Abi,
    name: str,
    units: Mapping[str, Unit],
    firmware: Mapping[str, Linked],
    scripts: Mapping[str, Script],
    argument_bytes: int,
    selects: Callable[[str, str], bool],
    sync: bool = False,
    overrides: Mapping[str, int] | None = None,
) -> dict[str, Linked]:
    """A binary for each unit. An overflow is no error: see `limits`.

    A worker's five lie each after the last. An Ethernet core's follows its firmware's region.
    """
    kernels: dict[str, Linked] = {}
    extents: dict[str, Region] = {}
    origin = abi.config.start + align(argument_bytes, L1_ALIGNMENT)
    moved = False
    for risc, unit in units.items():
        script, memory, beneath = scripts[risc], abi.riscs[risc], firmware[firmware_of(risc)]
        if risc in abi.ethernet.riscs:
            origin = memory.firmware.end
        elif abi.shared_regions:
            origin = align(beneath.exports[FIRMWARE_END], L1_ALIGNMENT)
        routine = mark_routines(risc, selects, sync=sync)
        compiled = _load(abi, risc, unit, "kernel.o", routine)
        arranged = arrange([compiled], script, given_symbols(beneath, origin))
        check_loadable(arranged, script, memory.data)

        extent = _extent(arranged)
        if risc in abi.ethernet.riscs:
            check_in_text_region(memory, extent, script)
            linked = measure(arranged, script, extent.end - origin)
        else:
            extents[risc] = extent
            moved |= extent.start != origin
            # A gap that the script leaves in the config buffer is lost to everything else.
            start = origin if origin <= extent.start < abi.config.end else extent.start
            linked = measure(arranged, script, extent.end - start)
            origin = align(extent.end, L1_ALIGNMENT) if start == origin else origin

        notes = kernel_notes(abi, risc, name, beneath, linked, overrides or {})
        kernels[risc] = finish(linked, arranged, routine, notes)
    if moved:
        check_apart(abi, extents, firmware, argument_bytes, scripts)
    return kernels


def _load(abi: Abi, risc: str, unit: Unit, file: str, routine: Routine) -> Object:
    """A RISC with no room in the first 2 KiB reaches its mark routines by a relative jump."""
    has_fence, is_relative = abi.chip.features.data_cache, not abi.riscs[risc].low.size
    return load_unit(unit, file, routine, has_fence=has_fence, is_relative=is_relative)


def mark_routines(risc: str, selects: Callable[[str, str], bool], *, sync: bool) -> Routine:
    """Which routine each mark calls on this RISC: none, for a zone that is not selected."""

    def routine(placeholder: Placeholder) -> str | None:
        if placeholder.kind != "zone":
            return placeholder.routine
        return placeholder.routine + "_sync" * sync if selects(placeholder.label, risc) else None

    return routine


def given_symbols(firmware: Linked, origin: int) -> dict[str, int]:
    """What changes from build to build, so that one parsed script serves them all."""
    return {
        **{name: at for name, at in firmware.exports.items() if name.startswith(_FOR_KERNELS)},
        "__text_origin": origin,
        "__data_origin": firmware.exports[FIRMWARE_DATA_END],
        "__firmware_size": firmware.load_bytes,
    }


def _outputs(arranged: Arranged) -> list[Output]:
    return [output for output in arranged.placement.outputs.values() if output.size]


def _extent(arranged: Arranged) -> Region:
    """The part of L1 from a binary's first loaded byte to its last."""
    loaded = [output for output in _outputs(arranged) if output.has_bytes]
    start = min((output.load_address for output in loaded), default=arranged.entry)
    end = max((output.load_address + output.size for output in loaded), default=start)
    return Region(start, end - start)


def measure(arranged: Arranged, script: Script, load_bytes: int) -> Linked:
    """All of a `Linked` but its ELF."""
    sections, placement, entry = arranged
    code = [output for output in _outputs(arranged) if output.flags & SHF_EXECINSTR]
    data = [output for output in _outputs(arranged) if not output.flags & SHF_EXECINSTR]
    text_region = next((o.region for o in code if o.address <= entry < o.address + o.size), None)
    data_region = next((o.region for o in data if o.region != text_region), None)
    free = {name: region.free for name, region in placement.regions.items()}
    for region, left in free.items():
        if left < 0 and region not in (text_region, data_region):
            message = f"region {region} of the linker script overflows by {-left:,} bytes"
            diagnostic = Diagnostic("E0407", message, Span(script["file"]))
            raise Error(diagnostic, ExitStatus.OVER_LIMIT)
    zones: dict[str, int] = {}
    for index in placement.addresses:
        for _, mark in sections[index].marks:
            if mark.kind == "zone":
                zones[mark.label] = zones.get(mark.label, 0) + MARK_BYTES
    text_bytes, data_bytes = (sum(output.size for output in part) for part in (code, data))
    left_over = free.get(text_region or ""), free.get(data_region or "")
    data_end = max([DATA_RAM, *(output.address + output.size for output in data)])
    return Linked(b"", text_bytes, data_bytes, load_bytes, data_end, zones, {}, *left_over)


def kernel_notes(
    abi: Abi, risc: str, name: str, firmware: Linked, kernel: Linked, overrides: Mapping[str, int]
) -> Notes:
    """Whose binary this is, and the bytes of text and of data that it may take."""
    limits = {"text": kernel.text, "data": kernel.data}
    for part, room in rooms(abi, risc, firmware, kernel).items():
        limits[part] += override_of(overrides, risc, part, room.capacity) - room.used
    return Notes(NOTES_SCHEMA, abi.arch, risc, name, limits, runtime=abi.runtime)


def finish(linked: Linked, arranged: Arranged, routine: Routine, notes: Notes) -> Linked:
    """Adds the ELF, whose notes also get its marks and zones."""
    marks, spans = [], set()
    for index, address in arranged.placement.addresses.items():
        for offset, mark in arranged.sections[index].marks:
            if name := routine(mark):
                marks.append(Mark(address + offset, name, mark.label, mark.file, mark.line))
            if mark.kind == "zone" and mark.routine == "begin":
                spans.add(ZoneSpan(mark.label, mark.file, mark.line, mark.last_line))
    notes = notes._replace(marks=tuple(marks), zones=linked.zones, spans=tuple(sorted(spans)))
    text = json.dumps(notes._asdict(), separators=(",", ":"))
    title = f"{notes.kernel or 'firmware'} ({notes.core})"
    return linked._replace(elf=write(arranged, title, {NOTES_SECTION: text.encode()}))
