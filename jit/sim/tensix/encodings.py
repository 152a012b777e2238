"""Which instruction words are modelled. Any other is a fault before a unit sees it, so the units
need not check their operands."""

from collections.abc import Iterable, Sequence

from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.state import MATRIX, PACKER, SCALAR, UNPACKER_A, VECTOR, Encoding

_NAMES = {code: name for name, code in vars(op).items() if name.isupper()}


def describe(word: int) -> str:
    """An instruction's name and word, for a message."""
    return f"{_NAMES.get(word >> 24, 'Tensix instruction')} {word:#010x}"


def fill_encodings(table: Sequence[Encoding], family: str) -> None:
    """Writes each opcode's entry, for a family of chips."""
    blackhole = {"wormhole": False, "blackhole": True}[family]

    def allow(
        codes: int | Iterable[int],
        unit: int,
        bits: int,
        modes: Iterable[int] = range(16),
        at: int = 0,
        required: int = 0,
        sources: int = 0,
    ) -> None:
        """`bits` may be set and `required` must be. The four bits `at` are one of `modes`."""
        for code in [codes] if isinstance(codes, int) else codes:
            entry = table[code]
            entry.allowed, entry.required = code << 24 | bits, required
            entry.modes, entry.mode_shift = sum(1 << mode for mode in modes), at
            entry.unit, entry.sources = unit, sources

    step = 0x1C000 if blackhole else 0x18000  # the address mode
    allow(op.MOVD2A, MATRIX, 0x7823FC | step, required=0x2000)
    allow(op.MOVD2B, MATRIX, 0x7823FC | step)
    allow(op.MOVB2A, MATRIX, 0x78203C | step, required=0x2000, sources=2)
    allow(op.MOVA2D, MATRIX, 0x7023F8 | step, required=0x2000, sources=1)
    if blackhole:
        allow(op.MOVB2D, MATRIX, 0x79FBFC, (2, 3, 4, 5, 10, 11, 12, 13), at=11, sources=2)
        allow(op.ZEROACC, MATRIX, 0x1DC3FF, (0, 2, 3, 4, 5, 6, 7), at=18)
    else:
        allow(op.MOVB2D, MATRIX, 0x79F3FC, (2, 3, 4, 5, 10, 11, 12, 13), at=12, sources=2)
        allow(op.ZEROACC, MATRIX, 0x3983FF, (0, 1, 2, 3, 6, 7), at=19)
    allow(op.ZEROSRC, MATRIX, 0xF, (7, 9, 10, 11))
    allow(op.TRNSPSRCB, MATRIX, 0, sources=2)
    allow(op.MVMUL, MATRIX, 0xC003F8 | step, sources=3)
    allow(op.ELWMUL, MATRIX, 0xD803F8 | step, sources=3)
    allow((op.ELWADD, op.ELWSUB), MATRIX, 0xF803F8 | step, sources=3)
    pool = 0xCB83FC if blackhole else 0xC983FC
    allow((op.GMPOOL, op.GAPOOL), MATRIX, pool, required=0x80000, sources=3)
    allow(op.GATESRCRST, MATRIX, 3)
    allow(op.CLEARDVALID, MATRIX, 0xC00000)
    allow(op.SETRWC, MATRIX, 0xDFFFCF)
    allow(op.INCRWC, MATRIX, 0x13FFC0)

    allow(op.UNPACR, UNPACKER_A, 0xFF80C1, required=0x81)
    if blackhole:
        allow(op.UNPACR_NOP, UNPACKER_A, 0x800125, required=1)
        allow(op.PACR, PACKER, 0x38F11, (0, 1, 3, 5, 10), at=8)
    else:
        allow(op.UNPACR_NOP, UNPACKER_A, 0x800007, (1, 5, 7))
        allow(op.SETDVALID, SCALAR, 3, (2, 3))
        allow(op.PACR, PACKER, 0x18F13, (1, 3, 15), at=8)

    allow(op.SETADC, SCALAR, 0xFCFFFF)
    allow(op.SETADCXX, SCALAR, 0xEFFFFF)
    allow((op.SETADCXY, op.SETADCZW, op.ADDRCRXY, op.ADDRCRZW), SCALAR, 0xE3FFCF, range(1, 16))
    allow((op.INCADCXY, op.INCADCZW), SCALAR, 0xE3FFC0)
    allow(op.SETDMAREG, SCALAR, 0xFFFF7F)
    allow((op.ADDDMAREG, op.MULDMAREG), SCALAR, 0x3FFFF)
    allow((op.NOP, op.DMANOP, op.ATGETM, op.ATRELM), SCALAR, 0)
    allow((op.STOREREG, op.SETC16, *range(op.RMWCIB0, op.RMWCIB3 + 1)), SCALAR, 0xFFFFFF)
    allow(op.WRCFG, SCALAR, 0x3F80FF)
    allow(op.RDCFG, SCALAR, 0x3F00FF)
    allow(op.STALLWAIT, SCALAR, 0xFF8D9F if blackhole else 0xFFEFFF)
    allow(op.SEMINIT, SCALAR, 0xFF03FC)
    allow((op.SEMPOST, op.SEMGET), SCALAR, 0x3FC)
    allow(op.SEMWAIT, SCALAR, 0xFF83FF, [mode for mode in range(16) if mode & 3 in (1, 2)])

    # Only vector registers 0 to 7 take results, so bit 7 is clear in most of these.
    address = 0xE3FE if blackhole else 0xC3FE
    allow(op.SFPLOAD, VECTOR, 0x7F0000 | address, (0, 2, 3, 4, 12, 14, 15), at=16)
    allow(op.SFPSTORE, VECTOR, 0xFF0000 | address, (0, 2, 3, 4, 12, 14, 15), at=16)
    allow(op.SFPLOADI, VECTOR, 0x7FFFFF, (0, 1, 2, 4, 8, 10), at=16)
    allow((op.SFPMULI, op.SFPADDI), VECTOR, 0xFFFF70)
    allow(op.SFPMAD, VECTOR, 0xFFF73 if blackhole else 0xFFF70)
    allow(op.SFPADD, VECTOR, 0xFFF70)
    allow(op.SFPMUL, VECTOR, 0xFF970, required=0x900)
    allow(op.SFPDIVP2, VECTOR, 0xFFFF71)
    allow(op.SFPEXEXP, VECTOR, 0xF7F, (0, 1, 2, 10))
    allow((op.SFPEXMAN, op.SFPMOV, op.SFPABS, op.SFPSETMAN), VECTOR, 0xF71)
    allow(op.SFPIADD, VECTOR, 0xFFFF7F, (0, 1, 2, 4, 5, 6, 8, 9, 10))
    allow(op.SFPSHFT, VECTOR, 0xFFFF7F, (0, 1, 2, 3, 5, 7) if blackhole else (0, 1))
    allow((op.SFPAND, op.SFPOR, op.SFPXOR, op.SFPNOT, op.SFPCAST), VECTOR, 0xF70)
    allow(op.SFPLZ, VECTOR, 0xF7F, (0, 2, 4))
    allow(op.SFPSETEXP, VECTOR, 0xFFF7F, (0, 1, 2))
    allow(op.SFPSETSGN, VECTOR, 0x1F71)
    allow(op.SFP_STOCH_RND, VECTOR, 0xFF7F, (1, 2, 3, 6, 7))
    allow(op.SFPSWAP, VECTOR, 0xFFF, (0, 1, 9))
    allow(op.SFPSETCC, VECTOR, 0xF06)
    allow(op.SFPENCC, VECTOR, 0x300F, (0, 10))
    allow((op.SFPPUSHC, op.SFPPOPC, op.SFPCOMPC, op.SFPNOP), VECTOR, 0)
    allow(op.SFPCONFIG, VECTOR, 0xF1, (11, 12, 13, 14, 15), at=4)
    allow(op.SFPSHFT2, VECTOR, 0xF7F, (3,))
    if blackhole:
        allow((op.SFPLE, op.SFPGT), VECTOR, 0xF7F, (1, 8))
        allow(op.SFPMUL24, VECTOR, 0xFF971, required=0x900)
        allow(op.SFPARECIP, VECTOR, 0xF70)
