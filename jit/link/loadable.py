"""Refuses a kernel that a user's linker script has placed where it could not be loaded or run."""

from collections.abc import Mapping
from itertools import combinations

from ttc.abi.model import Abi, RiscMemory
from ttc.chips.chip import TENSIX_RISCS, Region
from ttc.ir.linkage import KERNEL_ENTRY
from ttc.link.elf import SHF_EXECINSTR
from ttc.link.linked import FIRMWARE_END, Linked
from ttc.link.linker import Arranged
from ttc.link.script.model import Script, script_error
from ttc.link.write.executable import group_segments

_HELP = "docs/linking.md has a script to start from"
_START_AT_ORIGIN = "start text at `__text_origin`, which is different for each core"


def check_loadable(arranged: Arranged, script: Script, ram: Region) -> None:
    """The host writes only to L1, and the firmware makes one copy from there to private RAM."""
    if arranged.entry != arranged.placement.symbols.get(KERNEL_ENTRY):
        message = f"the entry point must be `{KERNEL_ENTRY}`, not `{script['entry']}`"
        raise script_error(script, 0, "E0408", message, _HELP)
    copied = False
    for segment in group_segments(arranged.placement):
        first, problem = segment[0], None
        if (first.address | first.load_address) % 4:
            problem = "must start, and be loaded, at a multiple of 4"
        elif first.address < ram.start:
            if first.load_address != first.address or not all(o.has_bytes for o in segment):
                problem = "is in L1, where nothing is copied or cleared for it"
        elif any(output.flags & SHF_EXECINSTR for output in segment):
            problem = "holds code, which cannot run from private RAM"
        elif first.has_bytes and first.load_address >= ram.start:
            problem = "needs a load address in L1"
        elif first.address < arranged.placement.symbols["__data_origin"]:
            problem = "lies over the firmware's data"
        elif first.address >= ram.end:
            problem = f"lies beyond private RAM, which ends at {ram.end:#x}"
        elif copied:
            problem = "must follow the other data, in RAM and in L1"
        if problem:
            raise script_error(script, first.line, "E0408", f"{first.name} {problem}", _HELP)
        copied |= first.address >= ram.start


def check_in_text_region(memory: RiscMemory, extent: Region, script: Script) -> None:
    """An Ethernet core has one place for a kernel. One that runs on past it is over a limit."""
    room = Region(memory.firmware.end, memory.text_limit)
    if not room.start <= extent.start < room.end:
        message = (
            f"the kernel for {memory.name}, at {extent.start:#x}, is outside the room for it, "
            f"which is from {room.start:#x} to {room.end:#x}"
        )
        raise script_error(script, 0, "E0406", message, _START_AT_ORIGIN)


def check_apart(
    abi: Abi,
    extents: Mapping[str, Region],
    firmware: Mapping[str, Linked],
    argument_bytes: int,
    scripts: Mapping[str, Script],
) -> None:
    """For a script that chose its own addresses: no binary may lie on anything else."""
    taken = {f"the kernel for {risc}": extent for risc, extent in extents.items()}
    for risc in abi.tensix.riscs:
        start = abi.riscs[risc].firmware.start
        end = firmware[risc].exports[FIRMWARE_END]
        taken[f"the firmware for {risc}"] = Region(start, end - start)
    taken["the mailbox and the mark routines"] = Region(0, abi.tensix.mailbox.end)
    taken["the run-time arguments"] = Region(abi.config.start, argument_bytes)
    problems = [
        f"{first}, at {one.start:#x}, overlaps {second}"
        for (first, one), (second, other) in combinations(taken.items(), 2)
        if max(one.start, other.start) < min(one.end, other.end)
    ]
    # One that starts lower and runs into them is over a limit, which has a better report.
    problems += [
        f"{name}, at {extent.start:#x}, is above {abi.config.end:#x}, among buffers and tensors"
        for name, extent in taken.items()
        if extent.start >= abi.config.end
    ]
    if problems:
        raise script_error(scripts[TENSIX_RISCS[0]], 0, "E0406", problems[0], _START_AT_ORIGIN)
