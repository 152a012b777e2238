"""L1 and private RAM under ttc's firmware. The sizes are tt-metal's limits; the addresses ttc's."""

from typing import Any, NamedTuple

from ttc.abi.model import Abi, CoreKind, EthernetCores, RiscMemory
from ttc.chips.chip import DATA_RAM, ETHERNET_RISCS, TENSIX_RISCS, Chip, K, Region

TENSIX = CoreKind(TENSIX_RISCS, Region(0x400, 0x4400))
ON_ETHERNET = ("erisc", *ETHERNET_RISCS)  # the firmware's name, and those of the kernel's binaries
SLOTS = {risc: slot for slot, risc in enumerate(TENSIX_RISCS)} | dict.fromkeys(ON_ETHERNET, 0)
"""A RISC's row in every table of the mailbox."""

# An Ethernet core's mailbox is a worker's, moved up by ETHERNET_BASE and cut off after slot 0. On
# Wormhole it just fills the gap between the kernel's text and the base firmware's queues.
ETHERNET_BASE = 0xE800
ETHERNET_MAILBOX = Region(ETHERNET_BASE + 0x400, 0x2400)
ETHERNET_ARGUMENTS = Region(ETHERNET_BASE + 0x1200, 0xE00)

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
    ),
    Region(0x17000, 0x1A340 - 0x17000),
    max_buffers=32,
    max_semaphores=4,
    shared_regions=True,
    fixed_stack=True,
)


class EthernetLayout(NamedTuple):
    """What the base firmware leaves of a linked Ethernet core."""

    firmware: Region  # the kernel's text follows
    text_limit: int
    data: Region
    stack: int
    channels: Region


ETHERNET_LAYOUTS = {
    "wormhole": EthernetLayout(
        firmware=Region(0x9040, 6 * K),
        text_limit=17_312,
        data=Region(DATA_RAM + 1536, 2560),
        stack=768,  # the base firmware runs on it too
        channels=Region(0x18000, 0x3DC00 - 0x18000),
    ),
    "blackhole": EthernetLayout(
        firmware=Region(0x1000, 24 * K),
        text_limit=24 * K,
        data=Region(DATA_RAM, 8 * K),
        stack=192,
        channels=Region(0x18000, 0x70000 - 0x18000),
    ),
}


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
            TENSIX_RISCS, layout.riscs, strict=True
        )
    }
    firmware, text_limit, data, stack, channels = ETHERNET_LAYOUTS[chip.family]
    for risc in ON_ETHERNET:
        riscs[risc] = RiscMemory(
            risc, Region(0, 0), firmware, text_limit, False, data, stack, text_includes_data=True
        )
    ethernet = EthernetCores(ETHERNET_RISCS, ETHERNET_MAILBOX, ETHERNET_ARGUMENTS, channels)
    fields: dict[str, Any] = layout._asdict() | {"riscs": riscs}
    return Abi("native", arch, chip, TENSIX, ethernet, **fields)
