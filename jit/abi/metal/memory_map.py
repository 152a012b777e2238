"""The room that tt-metal leaves a kernel. The figures are those of the ttnn 0.81.1 wheel."""

from typing import NamedTuple

from ttc.abi.metal import arena
from ttc.abi.model import Abi, CoreKind, EthernetCores, RiscMemory
from ttc.chips.chip import DATA_RAM, TENSIX_RISCS, Chip, K, Region


class Firmware(NamedTuple):
    """tt-metal's on one RISC: the largest of the builds that the wheel ships."""

    region: Region
    text: int
    data: int
    text_limit: int  # for a kernel
    text_includes_firmware: bool
    stack: int  # bytes that data may not take
    start_up: int  # C++ that tt-metal links into each kernel, as GCC 12 compiles it, rounded up


class Layout(NamedTuple):
    """How tt-metal divides one family's L1."""

    firmware: tuple[Firmware, ...]
    config_start: int
    l1_base: int  # of the first circular buffer, unless the device has a `worker_l1_size`
    max_buffers: int


LAYOUTS = {
    "wormhole": Layout(
        (
            Firmware(Region(0x3A20, 7712), 4048, 1888, 1432 * K, True, 256, 320),
            Firmware(Region(0x5840, 2048), 1504, 1872, 16 * K, False, 256, 340),
            Firmware(Region(0x6040, 1536), 1040, 1056, 1432 * K, True, 192, 260),
            Firmware(Region(0x6640, 1536), 576, 32, 1432 * K, True, 192, 260),
            Firmware(Region(0x6C40, 1536), 992, 1056, 1432 * K, True, 256, 250),
        ),
        config_start=0x8960,
        l1_base=0x19D60,
        max_buffers=32,
    ),
    "blackhole": Layout(
        (
            Firmware(Region(0x3AE0, 8704), 4912, 3376, 1497 * K, True, 256, 340),
            Firmware(Region(0x5CE0, 2560), 1264, 3344, 1497 * K, True, 256, 280),
            Firmware(Region(0x66E0, 2560), 1184, 2080, 1497 * K, True, 192, 272),
            Firmware(Region(0x70E0, 2560), 592, 32, 1497 * K, True, 192, 272),
            Firmware(Region(0x7AE0, 2560), 1136, 2080, 1497 * K, True, 256, 260),
        ),
        config_start=0xA080,
        l1_base=0x1B480,
        max_buffers=64,
    ),
}

MAX_SEMAPHORES = 16


def firmware_of(chip: Chip, risc: str) -> Firmware:
    """The room that tt-metal's firmware takes and leaves on this RISC."""
    return LAYOUTS[chip.family].firmware[TENSIX_RISCS.index(risc)]


def metal_abi(chip: Chip, l1_base: int | None = None) -> Abi:
    """The ABI of an op of ttnn whose circular buffers start at `l1_base`, or else as usual."""
    layout = LAYOUTS[chip.family]
    base = layout.l1_base if l1_base is None else l1_base
    riscs = {
        risc: RiscMemory(
            risc,
            Region(0, 0),  # the mark routines are in the wrapper
            firmware.region,
            firmware.text_limit,
            firmware.text_includes_firmware,
            Region(DATA_RAM, chip.private_ram[risc]),
            firmware.stack,
        )
        for risc, firmware in zip(TENSIX_RISCS, layout.firmware, strict=True)
    }
    header = Region(base + -base % arena.ALIGNMENT, arena.HEADER_BYTES)
    return Abi(
        runtime="metal",
        arch=chip.name,
        chip=chip,
        tensix=CoreKind(TENSIX_RISCS, header),
        ethernet=EthernetCores(),
        riscs=riscs,
        config=Region(layout.config_start, base - layout.config_start),
        shared_regions=False,
        fixed_stack=False,
        max_buffers=layout.max_buffers,
        max_semaphores=MAX_SEMAPHORES - arena.OWN_SEMAPHORES,
    )
