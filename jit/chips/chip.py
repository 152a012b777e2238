"""Each family of silicon: what no firmware can change.

A *node* is anything on the NoC. A *core* is a node that runs kernels, and a *RISC* is one of its
RISC-V processors. A *tile* is 32x32 numbers.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.chips import noc, sfpu_isa, timing
from ttc.chips.registers import CONFIG_BASE

K = 1024
TENSIX_RISCS = ("brisc", "ncrisc", "trisc0", "trisc1", "trisc2")
ETHERNET_RISCS = ("erisc_tx", "erisc_rx")  # of the cores linked to the next and the previous chip
KERNEL_RISCS = (*TENSIX_RISCS, *ETHERNET_RISCS)  # each runs a binary of a kernel's
RISCS = (*TENSIX_RISCS, "erisc")  # each has a firmware, which the Ethernet cores share
DATA_RAM = 0xFFB00000
SOFT_RESET = 0xFFB121B0  # a bit for each RISC; 1 holds it
L1_ALIGNMENT = 16

# Each NoC stream has two registers that all five RISCs and the Tensix threads can write.
STREAMS = 0xFFB40000
STREAM_BYTES = 0x1000


def firmware_of(risc: str) -> str:
    """The name of this RISC's firmware, which is also that of its limits."""
    return "erisc" if risc in ETHERNET_RISCS else risc


class Region(NamedTuple):
    """A range of addresses."""

    start: int
    size: int

    @property
    def end(self) -> int:
        """The first address after it."""
        return self.start + self.size


class Features(NamedTuple):
    """Where the families behave differently. Code asks for a feature, never for a family."""

    data_cache: bool  # a RISC caches L1, and has `fence` to empty that cache
    loads_pass_stores: bool  # a load waits for an earlier store only if both start at one byte
    wide_noc_addresses: bool  # a NoC address has a high word of its own
    fuses_tensix_words: bool  # a TRISC joins neighbouring words unless told not to
    gates_dst_clock: bool
    packs_by_rows: bool  # one packer takes four rows at a time, and not four a face each
    slow_unpacker_config: bool  # WRCFG takes a cycle more to reach the unpackers
    zeroacc_is_relative: bool  # ZEROACC counts from the selected row of Dst
    fp32_sum_erratum: bool  # the FPU goes wrong when an fp32 sum cancels to its last bit


class Chip(NamedTuple):
    """One product. Products of one family run the same binaries."""

    name: str
    family: str  # the key of every table that differs between chips
    l1_size: int
    private_ram: Mapping[str, int]  # bytes at DATA_RAM, for each RISC
    grid: tuple[int, int]  # the largest grid of workers
    clock_mhz: int
    noc: noc.Noc
    features: Features
    timing: timing.Timing
    sfpu: sfpu_isa.Traits
    stream_counters: tuple[int, int]  # offsets of the two registers, within a stream
    invalidate_instructions: int  # the register that empties the five instruction caches
    reset_addresses: int  # six words: where the TRISCs start and their enables, then NCRISC's


def _private_ram(data_mover: int, trisc: int) -> dict[str, int]:
    return {risc: trisc if risc.startswith("trisc") else data_mover for risc in RISCS}


WORMHOLE = Chip(
    name="wormhole",
    family="wormhole",
    l1_size=1464 * K,
    private_ram=_private_ram(4 * K, 2 * K),
    grid=(8, 8),
    clock_mhz=1000,
    noc=noc.WORMHOLE,
    features=Features(
        data_cache=False,
        loads_pass_stores=True,
        wide_noc_addresses=False,
        fuses_tensix_words=False,
        gates_dst_clock=False,
        packs_by_rows=False,
        slow_unpacker_config=True,
        zeroacc_is_relative=False,
        fp32_sum_erratum=True,
    ),
    timing=timing.WORMHOLE,
    sfpu=sfpu_isa.WORMHOLE,
    stream_counters=(0x10, 0x0C),
    invalidate_instructions=CONFIG_BASE + 4 * 157,
    reset_addresses=CONFIG_BASE + 4 * 158,
)

BLACKHOLE = Chip(
    name="blackhole",
    family="blackhole",
    l1_size=1536 * K,
    private_ram=_private_ram(8 * K, 4 * K),
    grid=(13, 10),
    clock_mhz=1350,
    noc=noc.BLACKHOLE,
    features=Features(
        data_cache=True,
        loads_pass_stores=False,
        wide_noc_addresses=True,
        fuses_tensix_words=True,
        gates_dst_clock=True,
        packs_by_rows=True,
        slow_unpacker_config=False,
        zeroacc_is_relative=True,
        fp32_sum_erratum=False,
    ),
    timing=timing.BLACKHOLE,
    sfpu=sfpu_isa.BLACKHOLE,
    stream_counters=(0x28, 0x20),
    invalidate_instructions=CONFIG_BASE + 4 * 185,
    reset_addresses=0xFFB12228,
)

CHIPS = {chip.name: chip for chip in (WORMHOLE, BLACKHOLE)}
