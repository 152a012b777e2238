"""Which LRegs an SFPU instruction reads, and which it writes a cycle late. Each has a bit."""

from ttc.sim.compiled import native
from ttc.sim.tensix import opcodes as op

_SFPLUT, _SFPTRANSP, _SFPSHFT2, _SFPLUTFP32, _SFPMUL24 = 0x73, 0x8C, 0x94, 0x95, 0x98
_LAST_OF_SFPU = 0x9F
_NO_OPERAND = (op.SFPLOAD, op.SFPPUSHC, op.SFPPOPC, op.SFPENCC, op.SFPCOMPC, op.SFPNOP)
_THREE_OPERANDS = (op.SFPMAD, op.SFPADD, op.SFPMUL, _SFPMUL24)
_ALSO_VD = (op.SFPAND, op.SFPOR, op.SFPXOR, op.SFPSWAP, op.SFPLE, op.SFPGT)
_VD_OR_IMMEDIATE = (op.SFPIADD, op.SFPSETEXP, op.SFPSETMAN, op.SFPSETSGN)


@native
def late_lregs(word: int) -> int:
    """What the multiply-add sub-unit will write."""
    code = word >> 24
    if code in _THREE_OPERANDS or code in (op.SFPMULI, op.SFPADDI, _SFPLUTFP32):
        return 1 << (word >> 4 & 15)
    return 1 << (word >> 20 & 15) if code == _SFPLUT else 0


@native
def lregs_read(word: int) -> int:
    """0 for an instruction of any other unit."""
    code, mod1 = word >> 24, word & 15
    vd, vc, vb = 1 << (word >> 4 & 15), 1 << (word >> 8 & 15), 1 << (word >> 12 & 15)
    if not op.SFPLOAD <= code <= _LAST_OF_SFPU or code in _NO_OPERAND:
        return 0
    if code == op.SFPSTORE or code == op.SFPLOADI:
        keeps_half = word >> 16 & 15 >= 8
        return 1 << (word >> 20 & 15) if code == op.SFPSTORE or keeps_half else 0
    if code in _THREE_OPERANDS:
        return 1 << (word >> 16 & 15) | vb | vc
    if code == op.SFPMULI or code == op.SFPADDI:
        return vd
    if code == op.SFPSHFT:
        return vc | vd if not mod1 & 1 else vc if mod1 & 4 else vd
    if code in _ALSO_VD or (code in _VD_OR_IMMEDIATE and not mod1 & 1):
        return vc | vd
    if code == op.SFPSETCC:
        return 0 if mod1 & 9 else vc
    if code == op.SFPCONFIG:
        return 1
    if code in (_SFPLUT, _SFPLUTFP32, _SFPTRANSP):
        return 0x0F if code == _SFPLUT else 0x7F if code == _SFPLUTFP32 else 0xFF
    return vb | vc if code == _SFPSHFT2 else vc
