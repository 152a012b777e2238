"""The state of the vector unit that every loop counts on, and leaves as it found it."""

from ttc.chips import sfpu_isa


def boot_sfpu() -> None:
    """Lane flags are in use, and every lane is on."""
    sfpu_isa.SFPENCC(imm2=3, mod1=10)
