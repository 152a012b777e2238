"""Each family's Ethernet cores, the base firmware on them, and the links between chips.

A *link* joins one Ethernet core to one on another chip, its *peer*. The *base firmware* is
Tenstorrent's: it runs from power-on, trains the link and says in L1 who the peer is.

    ISA    tenstorrent/tt-isa-documentation, EthernetTile/, at the page named
    GUIDE  tt-metal, tech_reports/EthernetMultichip/BasicEthernetGuide.md
"""

from typing import NamedTuple

from ttc.chips.chip import DATA_RAM, K, Region
from ttc.chips.noc import Coordinate

# Transmit queue 0, which writes to the peer's L1, in order. It may read the source again to resend
# a packet and never reports the end, so a source must stay as it is until the peer has answered.
TX_COMMAND = 0xFFB90004
TX_STATUS = 0xFFB90008
TX_SOURCE = 0xFFB90014
TX_SIZE = 0xFFB90018
TX_DESTINATION = 0xFFB9001C
TX_WRITE = 2  # goes in TX_COMMAND, last
TX_ALIGNMENT = 16  # of the source, the size and the destination


class Field(NamedTuple):
    """Some bits of an aligned word of L1."""

    address: int
    shift: int = 0
    bits: int = 32

    def of(self, word: int) -> int:
        """Its value, given the word at `address`."""
        return word >> self.shift & (1 << self.bits) - 1


class Discovery(NamedTuple):
    """What the base firmware leaves in each Ethernet core's L1."""

    status: Field  # LINKED if there is a peer; only then do the rest mean anything
    own_chip: tuple[Field, ...]  # together they name a chip: Wormhole's x and y, Blackhole's id
    peer_chip: tuple[Field, ...]
    peer_core: Field  # an index into the peer chip's `Ethernet.nodes`


LINKED = 1


class SharedRisc(NamedTuple):
    """A RISC that also runs the base firmware, and so must never be reset.

    When `run_word` goes from 0 to 1, the base firmware calls `entry`, with `sp` at the end of
    private RAM. The code leaves by clearing the word and returning, with `sp`, `gp`, `tp` and
    `s0` to `s11` as it found them. Until then it must *yield* whenever it waits: call the address
    held at `yield_pointer`, with the base firmware's `gp` and `tp`. A yield keeps every register
    but `ra`, and may use the stack, the NoC's interfaces and the transmit queue.
    """

    run_word: int
    entry: int
    yield_pointer: int


class OwnRisc(NamedTuple):
    """A RISC beside the base firmware's, which starts when its bit of SOFT_RESET is cleared."""

    entry_register: int  # holds the address at which it starts
    reset_bit: int  # a mask. The register's other bits must be left as they are.


class Link(NamedTuple):
    """One direction of a link, in the chip's cycles."""

    rate: int  # bytes on the wire in 100 cycles
    largest_packet: int  # the queue splits a longer write
    packet_overhead: int  # bytes on the wire beside each packet's data
    latency: int  # from a packet's last byte leaving, until it is in the peer's L1


class Ethernet(NamedTuple):
    """One family's Ethernet cores."""

    nodes: tuple[Coordinate, ...]  # translated, in the order of the cores' numbers
    physical: tuple[Coordinate, ...]  # the same cores, as they lie on NoC 0
    l1_size: int
    private_ram: int  # bytes at DATA_RAM
    reserved: tuple[Region, ...]  # the base firmware's, in L1 and in private RAM
    risc: SharedRisc | OwnRisc  # the one that runs our code
    nocs: tuple[int, ...]  # those that it may use
    instruction_cache: int  # bytes. No register empties it.
    eviction_instructions: int  # running so many from consecutive addresses does, as does a reset
    tx_busy: Field  # not 0 while the queue can take nothing. Load TX_COMMAND before TX_STATUS.
    discovery: Discovery
    link: Link


WORMHOLE = Ethernet(
    nodes=tuple((x, y) for y in (16, 17) for x in (25, 18, 24, 19, 23, 20, 22, 21)),
    physical=tuple((x, y) for y in (0, 6) for x in (9, 1, 8, 2, 7, 3, 6, 4)),
    l1_size=256 * K,
    private_ram=4 * K,
    reserved=(Region(0, 0x9040), Region(0x11000, 0x7000), Region(DATA_RAM, 1536)),
    risc=SharedRisc(run_word=0x9004, entry=0x9040, yield_pointer=0x9020),
    nocs=(0, 1),
    instruction_cache=512,  # ISA InstructionCache
    eviction_instructions=128,
    tx_busy=Field(TX_COMMAND),
    discovery=Discovery(
        status=Field(0x1104),
        own_chip=(Field(0x1108, 16, 8), Field(0x1108, 24, 8)),
        peer_chip=(Field(0x1124, 16, 6), Field(0x1124, 22, 6)),
        peer_core=Field(0x1FF0),
    ),
    link=Link(
        rate=1250,  # GUIDE: 100 Gb/s
        largest_packet=1500,  # GUIDE
        packet_overhead=70,  # GUIDE's 50 of headers, and IEEE 802.3's 20 of preamble and gap
        latency=500,  # GUIDE: 16 bytes go there and back in 1,100 ns, with the RISCs' part
    ),
)

BLACKHOLE = Ethernet(
    nodes=tuple((20 + core, 25) for core in range(12)),
    physical=tuple((16 - core // 2 if core % 2 else 1 + core // 2, 1) for core in range(12)),
    l1_size=512 * K,
    private_ram=8 * K,
    reserved=(Region(0, 256), Region(0x70000, 0x10000)),
    risc=OwnRisc(entry_register=0xFFB14008, reset_bit=1 << 12),
    nocs=(1,),  # the base firmware uses NoC 0 at any time
    instruction_cache=4096,  # not measured: that of a worker's RISC
    eviction_instructions=3072,  # tt-metal's firmware
    tx_busy=Field(TX_STATUS, 16, 1),
    discovery=Discovery(
        status=Field(0x7CC04),
        own_chip=(Field(0x7CFD8),),
        peer_chip=(Field(0x7CFF8),),
        peer_core=Field(0x7CFE0, 16, 8),
    ),
    # 400 Gb/s at 1,350 MHz. The rest is not measured: Wormhole's packets, and its latency in ns.
    link=WORMHOLE.link._replace(rate=3704, latency=675),
)

ETHERNET = {"wormhole": WORMHOLE, "blackhole": BLACKHOLE}
"""By `Chip.family`."""
