"""Each chip's cores and memory map. The sizes are tt-metal's limits; the addresses are ttc's."""

from collections.abc import Mapping
from typing import NamedTuple

K = 1024
TENSIX_CORES = ("brisc", "ncrisc", "trisc0", "trisc1", "trisc2")
CORES = (*TENSIX_CORES, "erisc")
THREAD_OF_CORE = {
    "brisc": "writer",
    "ncrisc": "reader",
    "trisc0": "compute",
    "trisc1": "compute",
    "trisc2": "compute",
}
DATA_RAM = 0xFFB00000
SOFT_RESET = 0xFFB121B0  # a bit for each core; 1 holds it
L1_ALIGNMENT = 16


class Region(NamedTuple):
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


class Core(NamedTuple):
    """One RISC-V core's share of the memory map."""

    name: str
    low: Region  # its mark routines, within the 2 KiB that `jalr tp, N(zero)` reaches
    firmware: Region  # firmware text; where the chip has shared regions, the kernel's follows it
    text_limit: int  # for a kernel's text
    text_includes_firmware: bool  # whether firmware text counts against `text_limit`
    data: Region  # private RAM: firmware data, kernel data, and the stack at the top
    stack: int  # bytes that data may not take


class Chip(NamedTuple):
    name: str  # as given to --arch
    family: str  # the silicon: "wormhole" or "blackhole"
    cores: Mapping[str, Core]
    l1_size: int
    mailbox: Region  # what host and firmware share; ttc.chips.mailbox divides it
    config: Region  # the kernel config buffer: run-time arguments first, then the binaries
    shared_regions: bool  # kernels follow their firmware, and only arguments go in `config`
    fixed_stack: bool  # the stack may not grow into RAM that data leaves free
    grid: tuple[int, int]  # the largest grid of workers
    max_buffers: int
    max_semaphores: int
    clock_mhz: int

    @property
    def unreserved(self) -> Region:
        """L1 for circular buffers, from the bottom, and tensors, from the top."""
        return Region(self.config.end, self.l1_size - self.config.end)


def _cores(*rows: tuple[int, int, int, bool, int, int]) -> dict[str, Core]:
    """Rows of firmware base and limit, text limit, whether it includes firmware, RAM, stack."""
    cores = {}
    for index, (name, row) in enumerate(zip(CORES, rows, strict=True)):
        base, size, text_limit, includes_firmware, ram, stack = row
        low = Region(index % len(TENSIX_CORES) * 200, 200)
        data = Region(DATA_RAM, ram)
        cores[name] = Core(
            name, low, Region(base, size), text_limit, includes_firmware, data, stack
        )
    return cores


WORMHOLE = Chip(
    name="wormhole",
    family="wormhole",
    cores=_cores(
        (0x4800, 7712, 1432 * K, True, 4 * K, 256),
        (0x6620, 2048, 16 * K, False, 4 * K, 256),
        (0x6E20, 1536, 1432 * K, True, 2 * K, 192),
        (0x7420, 1536, 1432 * K, True, 2 * K, 192),
        (0x7A20, 1536, 1432 * K, True, 2 * K, 256),
        (0x4800, 16 * K, 24 * K, True, 4 * K, 128),
    ),
    l1_size=1464 * K,
    mailbox=Region(0x400, 0x4400),
    config=Region(0x8960, 69 * K),
    shared_regions=False,
    fixed_stack=False,
    grid=(8, 8),
    max_buffers=32,
    max_semaphores=16,
    clock_mhz=1000,
)

BLACKHOLE = WORMHOLE._replace(
    name="blackhole",
    family="blackhole",
    cores=_cores(
        (0x4800, 8704, 1497 * K, True, 8 * K, 256),
        (0x6A00, 2560, 1497 * K, True, 8 * K, 256),
        (0x7400, 2560, 1497 * K, True, 4 * K, 192),
        (0x7E00, 2560, 1497 * K, True, 4 * K, 192),
        (0x8800, 2560, 1497 * K, True, 4 * K, 256),
        (0x4800, 24 * K, 24 * K, True, 8 * K, 192),
    ),
    l1_size=1536 * K,
    config=Region(0xA080, 69 * K),
    grid=(13, 10),
    max_buffers=64,
    clock_mhz=1350,
)

WORMHOLE_2024 = WORMHOLE._replace(
    name="wormhole-2024",
    cores=_cores(
        (0x4800, 10 * K, 10 * K, True, 4 * K, 768),
        (0x7000, 16 * K, 16 * K, True, 4 * K, 768),
        (0xB000, 16 * K, 16 * K, True, 2 * K, 256),
        (0xF000, 16 * K, 16 * K, True, 2 * K, 256),
        (0x13000, 16 * K, 16 * K, True, 2 * K, 768),
        (0x4800, 16 * K, 16 * K, True, 4 * K, 1024),
    ),
    config=Region(0x17000, 0x1A340 - 0x17000),
    shared_regions=True,
    fixed_stack=True,
    max_semaphores=4,
)

CHIPS = {chip.name: chip for chip in (WORMHOLE, BLACKHOLE, WORMHOLE_2024)}
