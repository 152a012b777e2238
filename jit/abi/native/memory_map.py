"""L1 and private RAM under ttc's firmware. The sizes are tt-metal's limits; the addresses ttc's."""

from typing import Any, NamedTuple

from ttc.abi.model import Abi, CoreKind, RiscMemory
from ttc.chips.chip import DATA_RAM, RISCS, TENSIX_RISCS, Chip, K, Region

TENSIX = CoreKind(TENSIX_RISCS, Region(0x400, 0x4400))
ETHERNET = CoreKind(("erisc",), TENSIX.mailbox)
SLOTS = {risc: slot for kind in (TENSIX, ETHERNET) for slot, risc in enumerate(kind.riscs)}
"""A RISC's row in every table of the mailbox."""

_MARK_ROUTINES_BYTES = 200


class Layout(NamedTuple):
    """Each RISC's row is: firmware base and limit, text limit, whether that includes the
    firmware, and stack."""

    riscs: tuple[tuple[int, int, int, bool, int], ...]
    config: Region
    max_buffers: int
    max_semaphores: int = 16
    shared_regions: bool = False
    fixed_stack: bool = False


LAYOUTS = {
    "wormhole": Layout(
        (
            (0x4800, 7712, 1432 * K, True, 256),
            (0x6620, 2048, 16 * K, False, 256),
            (0x6E20, 1536, 1432 * K, True, 192),
            (0x7420, 1536, 1432 * K, True, 192),
            (0x7A20, 1536, 1432 * K, True, 256),
            (0x4800, 16 * K, 24 * K, True, 128),
        ),
        Region(0x8960, 69 * K),
        max_buffers=32,
    ),
    "blackhole": Layout(
        (
            (0x4800, 8704, 1497 * K, True, 256),
            (0x6A00, 2560, 1497 * K, True, 256),
            (0x7400, 2560, 1497 * K, True, 192),
            (0x7E00, 2560, 1497 * K, True, 192),
            (0x8800, 2560, 1497 * K, True, 256),
            (0x4800, 24 * K, 24 * K, True, 192),
        ),
        Region(0xA080, 69 * K),
        max_buffers=64,
    ),
}

WORMHOLE_2024 = Layout(
    (
        (0x4800, 10 * K, 10 * K, True, 768),
        (0x7000, 16 * K, 16 * K, True, 768),
        (0xB000, 16 * K, 16 * K, True, 256),
        (0xF000, 16 * K, 16 * K, True, 256),
        (0x13000, 16 * K, 16 * K, True, 768),
        (0x4800, 16 * K, 16 * K, True, 1024),
    ),
    Region(0x17000, 0x1A340 - 0x17000),
    max_buffers=32,
    max_semaphores=4,
    shared_regions=True,
    fixed_stack=True,
)


def native_abi(arch: str, chip: Chip, layout: Layout) -> Abi:
    """A chip under ttc's firmware, with this layout."""
    riscs = {
        risc: RiscMemory(
            risc,
            Region(SLOTS[risc] * _MARK_ROUTINES_BYTES, _MARK_ROUTINES_BYTES),
            Region(base, size),
            text_limit,
            includes_firmware,
            Region(DATA_RAM, chip.private_ram[risc]),
            stack,
        )
        for risc, (base, size, text_limit, includes_firmware, stack) in zip(
            RISCS, layout.riscs, strict=True
        )
    }
    fields: dict[str, Any] = layout._asdict() | {"riscs": riscs}
    return Abi("native", arch, chip, TENSIX, ETHERNET, **fields)
