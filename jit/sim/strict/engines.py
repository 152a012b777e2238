"""What a Tensix thread must wait for, as the pages STALLWAIT, WRCFG and SFPMAD have it.

The simulator finishes each instruction as it issues. Here a unit instead stays busy until the
thread has waited for it, and a wait counts only once an instruction that it blocks has passed.
"""

from ttc.sim.compiled import native
from ttc.sim.state import Core, Risc
from ttc.sim.strict.lregs import late_lregs, lregs_read
from ttc.sim.strict.state import Gate
from ttc.sim.tensix import opcodes as op
from ttc.sim.violations import SiliconRule

# Units. The last two are the SFPU and an unpacker again, while they write Dst.
_UNPACKER_A, _UNPACKER_B, _PACKER, _FPU, _SFPU, _SFPU_TO_DST, _UNPACKER_TO_DST = (
    1 << unit for unit in range(7)
)
# STALLWAIT's block mask.
_TDMA, _SYNC, _PACK, _UNPACK, _THCON, _MATH, _CONFIG, _VECTOR = 1, 2, 4, 8, 32, 64, 128, 256
_EVERY_BLOCK = 511


@native
def _blocked_by(code: int) -> int:
    """The bits of a block mask that hold an instruction back."""
    if code == op.STALLWAIT:
        return _EVERY_BLOCK
    if op.ATGETM <= code <= op.SEMWAIT:
        return _SYNC
    if code >= op.WRCFG:
        return _CONFIG
    if code >= op.SFPLOAD:
        return _VECTOR
    if code == op.PACR:
        return _TDMA | _PACK
    if code == op.UNPACR or code == op.UNPACR_NOP:
        return _TDMA | _UNPACK
    if op.SETADC <= code <= op.SETDVALID or code == op.SETADCXX:
        return _TDMA
    if code > op.PACR:
        return _TDMA | _THCON
    return _MATH if code >= op.MOVD2A else 0


@native
def _units_of(core: Core, word: int) -> int:
    """Those that an instruction sets to work."""
    code = word >> 24
    if code == op.UNPACR and word >> 23 & 1:
        return _UNPACKER_B
    if code == op.UNPACR:
        return _UNPACKER_A | (_UNPACKER_TO_DST if core.tensix.config.unpackers[0].to_dst else 0)
    if code == op.PACR:
        return _PACKER
    if _blocked_by(code) == _VECTOR and code != op.SFPNOP:
        return _SFPU | (_SFPU_TO_DST if code == op.SFPSTORE else 0)
    return _FPU if op.MOVD2A <= code <= op.GAPOOL else 0


@native
def _awaited_by(core: Core, word: int) -> int:
    """The units that a STALLWAIT waits for."""
    bits, units = core.family.conditions, 0
    units |= _UNPACKER_A | _UNPACKER_TO_DST if word & bits.unpacker_a else 0
    units |= _UNPACKER_B if word & bits.unpacker_b else 0
    units |= _PACKER if word & bits.packer else 0
    units |= _FPU if word & bits.matrix else 0
    return units | (_SFPU | _SFPU_TO_DST if word & bits.vector else 0)


@native
def _pass_gate(core: Core, gate: Gate, word: int) -> None:
    code, replaces = word >> 24, core.strict.traits.replaces_waits
    if gate.blocks & _blocked_by(code) or (code == op.SEMWAIT and not replaces):
        gate.busy &= ~gate.awaited
        gate.blocks = gate.awaited = 0
    if code == op.SEMWAIT and gate.blocks:
        raise SiliconRule("this wait can replace the last, which does not hold back the sync unit")
    if code == op.STALLWAIT or code == op.SEMWAIT:
        gate.blocks = word >> 15 & _EVERY_BLOCK or _MATH
        gate.awaited = _awaited_by(core, word) if code == op.STALLWAIT else 0


@native
def _readers(core: Core, setting: int) -> int:
    """Of a thread's units, those that a configuration word may concern."""
    words, strides = core.strict.traits.unpacker_b_words, core.strict.traits.unpacker_b_strides
    is_b = words <= setting < words + 32 or strides <= setting < strides + 2
    return (_UNPACKER_B if is_b else _UNPACKER_A) | _PACKER | _FPU | _SFPU


@native
def _check_settings(core: Core, gate: Gate, word: int, units: int) -> None:
    code, lag = word >> 24, core.strict.traits.unpacker_lag
    if units and gate.since_wrcfg > (0 if code == op.UNPACR else lag - 1):
        raise SiliconRule("this comes too soon after WRCFG to be sure of seeing what that wrote")
    gate.since_wrcfg = lag if code == op.WRCFG else max(gate.since_wrcfg - 1, 0)
    is_change = code == op.WRCFG or op.RMWCIB0 <= code <= op.RMWCIB3
    if is_change and gate.busy & _readers(core, word & 255):
        raise SiliconRule("this changes a setting of an engine that may still be at work")


@native
def _check_dst(core: Core, gate: Gate, word: int, units: int) -> None:
    code, strict = word >> 24, core.strict
    if code == op.ZEROACC:
        others = strict.gates[0].busy | strict.gates[1].busy | strict.gates[2].busy
        if others & (_SFPU_TO_DST | _UNPACKER_TO_DST | (0 if gate.busy & _FPU else _FPU)):
            raise SiliconRule("this clears Dst while another engine may be writing to it")
    if units & _UNPACKER_A:
        strict.unpacked_to_dst = units & _UNPACKER_TO_DST
    hands_over = (code == op.SETDVALID and word & 1 != 0) or word == op.UNPACR_NOP << 24 | 7
    if hands_over and strict.unpacked_to_dst:
        raise SiliconRule("after an unpack to Dst, this can hand over the wrong bank of SrcA")


@native
def check_publication(core: Core, thread: int) -> None:
    """A buffer's count tells other RISCs that the engines have done with its tiles."""
    if core.strict.gates[thread].busy & (_UNPACKER_A | _UNPACKER_B | _PACKER):
        raise SiliconRule("a buffer's count changes while an unpacker or a packer may be at work")


@native
def check_tensix(core: Core, thread: int, word: int) -> None:
    """For each instruction that a thread is about to execute, NOP included."""
    gate, units = core.strict.gates[thread], _units_of(core, word)
    _pass_gate(core, gate, word)
    _check_settings(core, gate, word, units)
    _check_dst(core, gate, word, units)
    if word >> 24 == op.STOREREG:
        check_publication(core, thread)
    if gate.late_lregs & lregs_read(word):
        raise SiliconRule("this reads the result of a multiply-add in the very next cycle")
    gate.late_lregs = late_lregs(word)
    gate.busy |= units
    gate.awaited &= ~units  # the wait may have been over before this began


@native
def note_drained(core: Core, risc: Risc) -> None:
    """A TRISC has waited until its thread is idle."""
    gate = core.strict.gates[risc.index - 1]
    gate.busy = gate.blocks = gate.awaited = gate.since_wrcfg = gate.late_lregs = 0
    if risc.index == 1 and not risc.kernel_depth and core.strict.unpacked_to_dst:
        raise SiliconRule(
            "the kernel ends with no unpack to SrcA after one to Dst, "
            "so the next can hand over the wrong bank"
        )
