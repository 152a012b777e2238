"""Links each of a kernel's five objects into its wrapper, for tt-metal's firmware."""

from collections.abc import Callable, Mapping
from struct import iter_unpack
from typing import NamedTuple

from ttc.abi.metal import arena
from ttc.abi.metal.memory_map import firmware_of
from ttc.abi.metal.wrapping import Wrapping
from ttc.abi.model import Abi
from ttc.chips import riscv
from ttc.chips.chip import DATA_RAM, L1_ALIGNMENT
from ttc.ir.linkage import BORROW, KERNEL_ENTRY, LIBRARY_PREFIX, POLL, STOP, Placeholder
from ttc.link.assembly.assembler import assemble
from ttc.link.elf import align
from ttc.link.linked import FIRMWARE_DATA_END, Linked, Term, Wrapped
from ttc.link.linker import Arranged, arrange
from ttc.link.objects.placeholders import Routine, load_unit
from ttc.link.place.resolve import merge, reachable
from ttc.link.program import finish, given_symbols, kernel_notes, mark_routines, measure
from ttc.link.script.model import Script
from ttc.link.sections import Object
from ttc.link.unit import Unit
from ttc.link.write.inline_assembly import KERNEL_FILE, inline_assembly

_WRAPPER_FILES = f"{LIBRARY_PREFIX}metal/"
_SAVED_REGISTERS = {8: "s0", 9: "s1", **{16 + n: f"s{n}" for n in range(2, 12)}}
_WRITES_REGISTER = (riscv.OP, riscv.OP_IMM, riscv.LUI, riscv.AUIPC, riscv.LOAD)
_NOTHING = ".globl wrapper_entry\nwrapper_entry:\n"  # for a RISC that tt-metal is given no kernel

# Bytes of the generated C++, as GCC 12 compiles it.
_CALL_BYTES = 20  # the call, and a frame for ra
_SAVE_BYTES = 8  # for each register that the binary changes
_SEMAPHORE_BYTES = 48
_NOC_COUNTERS_BYTES = 56

_FRAMES_BENEATH = (Term("tt-metal's firmware", 48), Term("the generated C++", 64))


class Wrapper(NamedTuple):
    """A variant's wrapper, ready to link."""

    wrapping: Wrapping
    start: str  # the text of start.S
    units: Mapping[str, Unit]  # `enter` and `leave`


def firmware_sizes(abi: Abi) -> dict[str, Linked]:
    """tt-metal's firmware as the limits see it. ttc has no ELF of it."""
    firmware = {}
    for risc in abi.tensix.riscs:
        text, data = (getattr(firmware_of(abi.chip, risc), part) for part in ("text", "data"))
        exports = {FIRMWARE_DATA_END: DATA_RAM + data}
        sizes = text, data, text, DATA_RAM + data
        stacks = _FRAMES_BENEATH[:1], _FRAMES_BENEATH
        firmware[risc] = Linked(b"", *sizes, {}, exports, None, None, *stacks)
    return firmware


def link_wrapped(
    abi: Abi,
    name: str,
    units: Mapping[str, Unit],
    wrapper: Wrapper,
    scripts: Mapping[str, Script],
    selects: Callable[[str, str], bool],
    sync: bool,
    overrides: Mapping[str, int],
) -> dict[str, Linked]:
    """The five binaries, each after the last, as tt-metal packs them."""
    kernels, firmware, origin = {}, firmware_sizes(abi), abi.config.start
    wrapping = wrapper.wrapping
    for risc in abi.tensix.riscs:
        routine = _needed(mark_routines(risc, selects, sync=sync), wrapping)
        fence = abi.chip.features.data_cache
        objects = [
            load_unit(unit, file, routine, has_fence=fence, is_relative=True)
            for unit, file in ((units[risc], KERNEL_FILE), (wrapper.units[risc], "wrapper.o"))
        ]
        clobbers = _changed_registers(objects[0])
        start = _start(abi, risc, wrapper, len(clobbers))
        given = given_symbols(firmware[risc], origin) | _outside_symbols(objects)
        objects = [start, *objects] if wrapping.launches(risc) else [assemble(_NOTHING, "", {})]
        arranged = arrange(objects, scripts[risc], given)
        outputs = arranged.placement.outputs.values()
        linked = measure(arranged, scripts[risc], sum(x.size for x in outputs if x.has_bytes))
        origin = align(origin + linked.load_bytes, L1_ALIGNMENT)

        pieces = _wrapper_pieces(arranged)
        wrapped = Wrapped(
            sum(size for address, size in pieces if address < DATA_RAM),
            wrapping.launches(risc),
            wrapping.uses_semaphores,
            wrapping.can_fail,
            wrapping.records,
            clobbers,
            inline_assembly(arranged),
        )
        notes = kernel_notes(abi, risc, name, firmware[risc], linked, overrides)
        linked = finish(linked, arranged, routine, notes._replace(wrapper=pieces))
        kernels[risc] = linked._replace(wrapped=wrapped)
    return kernels


def _needed(routine: Routine, wrapping: Wrapping) -> Routine:
    unused = (BORROW, "waypoint") if wrapping.can_fail else (BORROW, "waypoint", POLL, STOP)

    def needed(mark: Placeholder) -> str | None:
        return None if mark.routine in unused else routine(mark)

    return needed


def _start(abi: Abi, risc: str, wrapper: Wrapper, saved: int) -> Object:
    slot, header, wrapping = arena.SLOTS[risc], abi.tensix.mailbox.start, wrapper.wrapping
    cpp_bytes = firmware_of(abi.chip, risc).start_up + _CALL_BYTES + saved * _SAVE_BYTES
    cpp_bytes += _SEMAPHORE_BYTES * wrapping.uses_semaphores
    cpp_bytes += _NOC_COUNTERS_BYTES * (risc == "brisc")
    symbols = {name: value for name, value in vars(arena).items() if type(value) is int}
    symbols |= {
        "CPP_BYTES": cpp_bytes,
        "REPORT": header + slot * arena.REPORT_BYTES,
        "ZONE_BUFFER": header + arena.ZONE_BUFFERS + slot * arena.ZONE_BUFFER_BYTES,
        "HAS_DATA_CACHE": abi.chip.features.data_cache,
        "HAS_TENSIX_THREAD": risc.startswith("trisc"),
        "IS_SUPERVISED": wrapping.is_supervised,
        "USES_SEMAPHORES": wrapping.uses_semaphores,
    }
    return assemble(wrapper.start, f"{_WRAPPER_FILES}start.S", symbols)


def _changed_registers(kernel: Object) -> tuple[str, ...]:
    """Of those that C++ expects a function to keep. A kernel's entry saves none of them."""
    sections = merge([kernel]).sections
    entry = [n for n, x in enumerate(sections) if any(s.name == KERNEL_ENTRY for s in x.symbols)]
    code = (sections[n].data or b"" for n in reachable(sections, entry) if sections[n].executable)
    words = [word for data in code for (word,) in iter_unpack("<I", data)]
    written = {word >> 7 & 31 for word in words if word & 0x7F in _WRITES_REGISTER}
    return tuple(name for number, name in _SAVED_REGISTERS.items() if number in written)


def _outside_symbols(objects: list[Object]) -> dict[str, int]:
    """tt-metal's linker will know where these are."""
    named = {x.target for each in objects for section in each.sections for x in section.relocations}
    return {name: DATA_RAM for name in arena.FIRMWARE_SYMBOLS if name in named}


def _wrapper_pieces(arranged: Arranged) -> tuple[tuple[int, int], ...]:
    placed = ((at, arranged.sections[n]) for n, at in arranged.placement.addresses.items())
    return tuple(sorted((at, x.size) for at, x in placed if x.size and x.file != KERNEL_FILE))
