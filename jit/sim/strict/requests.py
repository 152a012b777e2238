"""The rules of a NoC interface's command buffers, from the page NoC/MemoryMap."""

from ttc.sim import registers as at
from ttc.sim.compiled import native
from ttc.sim.state import Core
from ttc.sim.strict.state import Pipeline
from ttc.sim.violations import SiliconRule

_DESTINATION_NODE, _CONTROL = 4, 7  # words of a command; a wide address puts the node one further
_KIND, _WRITE, _INLINE, _MULTICAST, _LINKED, _LOOPBACK = 3, 2, 1 << 3, 1 << 5, 1 << 6, 1 << 17


@native
def note_noc_load(core: Core, address: int) -> None:
    """A RISC that polls a start register, or a count of responses, goes on when it is content."""
    initiators, offset = core.strict.initiators[address >> 16 & 1], address & 0xFFFF
    buffer, within = divmod(offset, core.family.noc.command_stride)
    if within == core.family.noc.start:
        initiators.unaccepted &= ~(1 << buffer)
    elif at.COUNTERS <= offset <= at.COUNTERS + 4 * at.READS_DONE:
        initiators.unaccepted = 0
        if offset == at.COUNTERS + 4 * at.WRITES_DONE:
            initiators.multicasting = 0


@native
def check_noc_store(core: Core, pipeline: Pipeline, address: int) -> None:
    """A store to a command buffer, which may be the one that starts its request."""
    index, registers = address >> 16 & 1, core.family.noc
    initiators = core.strict.initiators[index]
    buffer, within = divmod(address & 0xFFFF, registers.command_stride)
    if buffer > 3:
        return
    if initiators.unaccepted >> buffer & 1:
        raise SiliconRule("this NoC command buffer may still be busy with its last request")
    if within != registers.start:
        return
    control = core.nocs[index].commands[buffer, _CONTROL]
    if control & _KIND and pipeline.unsettled:
        raise SiliconRule("this NoC request can pass an earlier store to L1")
    if control & (_KIND | _INLINE) == _WRITE | _INLINE and core.strict.traits.spoils_inline_writes:
        raise SiliconRule("an inline write to L1 can hang this chip's NoC")
    nodes = core.nocs[index].commands[buffer, _DESTINATION_NODE + registers.wide_addresses]
    rectangle = nodes >> core.strict.traits.node_shift if control & _MULTICAST else 0
    if initiators.link and initiators.link != rectangle:
        raise SiliconRule("after a linked multicast, only another to the same cores can start")
    if rectangle and initiators.multicasting and not initiators.link:
        raise SiliconRule("this multicast can meet the last, which no barrier has waited for")
    if rectangle == core.translated * 0x1001 and control & _LOOPBACK:
        raise SiliconRule("a multicast to its sender alone can hang the NoC")
    initiators.unaccepted |= 1 << buffer
    initiators.multicasting |= rectangle
    initiators.link = rectangle if control & _LINKED else 0
