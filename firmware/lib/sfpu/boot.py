"""The state of the vector unit that every loop counts on, and leaves as it found it."""

from ttc.chips import sfpu_isa

_MINUS_ONE, _LANE_CONFIG = 11, 15  # targets of SFPCONFIG


def boot_sfpu() -> None:
    """Lane flags are in use and all on, LaneConfig is 0, and LReg 11 is -1, as under tt-llk."""
    sfpu_isa.SFPENCC(imm2=3, mod1=10)
    sfpu_isa.SFPCONFIG(vd=_LANE_CONFIG, mod1=1)
    sfpu_isa.SFPCONFIG(vd=_MINUS_ONE, mod1=1)
