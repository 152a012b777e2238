"""Decodes each RISC-V instruction, before it runs, for the rules that it could break."""

from ttc.chips.ethernet import TX_COMMAND
from ttc.sim import registers as at
from ttc.sim.compiled import WORD, native
from ttc.sim.state import BRISC, NCRISC, Core, Risc
from ttc.sim.strict import memory
from ttc.sim.strict.engines import check_publication, note_drained
from ttc.sim.strict.requests import check_noc_store, note_noc_load
from ttc.sim.strict.state import Pipeline
from ttc.sim.tensix import opcodes as op
from ttc.sim.violations import SiliconRule

_LOAD, _FENCE, _IMMEDIATE, _STORE, _REGISTER = 0x03, 0x0F, 0x13, 0x23, 0x33
_BRANCH, _JALR = 0x63, 0x67
_SET_TUNING_BITS = 0x7C002073  # csrrs zero, cfg0, any register
_NO_FUSING = 1 << 18


@native
def _reads(word: int, register: int) -> bool:
    opcode = word & 0x7F
    if opcode in (_REGISTER, _STORE, _BRANCH):
        return word >> 15 & 31 == register or word >> 20 & 31 == register
    return opcode in (_IMMEDIATE, _LOAD, _JALR) and word >> 15 & 31 == register


@native
def _check_push(core: Core, pipeline: Pipeline, word: int) -> None:
    records = word >> 24 == op.REPLAY and word & 1 != 0
    if records and core.strict.traits.fuses_words and not pipeline.fuses_no_more:
        raise SiliconRule("the replay buffer is loaded while this TRISC may fuse Tensix words")


@native
def _check_register_store(core: Core, risc: Risc, address: int, value: int) -> None:
    pipeline = core.strict.pipelines[risc.index]
    if address == at.PUSH:
        _check_push(core, pipeline, value)
    elif at.NOCS <= address < at.STREAMS:
        check_noc_store(core, pipeline, address)
    elif at.STREAMS <= address < at.MOP_CONFIG and risc.kernel_depth:
        if BRISC < risc.index < NCRISC:
            check_publication(core, risc.index - 1)
        if address & 0xFFF == core.family.second_count and pipeline.unsettled:
            raise SiliconRule("this push can pass an earlier store to L1")
    elif address == TX_COMMAND and pipeline.unsettled:
        raise SiliconRule("this write over a link can pass an earlier store to L1")
    elif address == at.SOFT_RESET and pipeline.unsettled:
        raise SiliconRule("this release from reset can pass an earlier store to L1")
    elif address == at.CONFIG + 4 * core.strict.traits.invalidating_word:
        memory.invalidate_instructions(core, value)


@native
def check_instruction(core: Core, risc: Risc, word: int) -> None:
    """`word` is sign-extended. One that has stalled may be given again."""
    pipeline = core.strict.pipelines[risc.index]
    if pipeline.pc == risc.at.pc + 1:
        return
    memory.check_fetch(core, pipeline, risc.at.pc, word)
    pipeline.pc, pipeline.steps = risc.at.pc + 1, pipeline.steps + 1
    if pipeline.draining:
        pipeline.draining = 0
        note_drained(core, risc)
    is_due = pipeline.steps - pipeline.witness_step >= memory.RETIRE_QUEUE
    if pipeline.witness and (is_due or _reads(word, pipeline.witness)):
        memory.settle(pipeline)

    opcode, base, size = word & 0x7F, risc.x[word >> 15 & 31], 1 << (word >> 12 & 3)
    if opcode == _LOAD:
        address = core.subject = base + (word >> 20) & WORD
        memory.check_load(core, pipeline, address, size, word >> 7 & 31)
        if at.NOCS <= address < at.STREAMS:
            note_noc_load(core, address)
        elif address == at.CLOCK_LATCHED:
            raise SiliconRule("another RISC can change the clock's latched high word at any time")
        pipeline.draining = address == at.DRAIN and BRISC < risc.index < NCRISC
    elif opcode == _STORE:
        address = core.subject = base + (word >> 25 << 5 | word >> 7 & 31) & WORD
        if address >= risc.ram_start + risc.ram_size:
            _check_register_store(core, risc, address, risc.x[word >> 20 & 31] & WORD)
        memory.note_store(core, pipeline, address, size)
    elif opcode == _FENCE and core.family.has_fence:
        memory.fence(pipeline)
    elif word & 3 != 3:
        _check_push(core, pipeline, ((word & WORD) >> 2 | word << 30) & WORD)
    elif word & 0xFFF07FFF == _SET_TUNING_BITS and base & _NO_FUSING:
        pipeline.fuses_no_more = 1
    core.subject = -1
