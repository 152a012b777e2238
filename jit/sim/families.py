"""How the families differ, as the simulator asks for it. Each core holds a copy of its `Family`.

These tables are kept apart from the compiler's, so that a mistake in either shows.
"""

from typing import NamedTuple


class NocRegisters(NamedTuple):
    """Offsets within an interface, in bytes."""

    command_stride: int
    start: int
    operand: int
    node_id: int
    logical_id: int
    command_words: int  # a bit for each word of a command that may be other than 0
    wide_addresses: int  # a coordinate has a word of its own


class Conditions(NamedTuple):
    """The bits with which STALLWAIT waits for each engine, and the first of two for the sources."""

    unpacker_a: int
    unpacker_b: int
    packer: int
    matrix: int
    vector: int
    sources_full: int
    sources_empty: int


class Family(NamedTuple):
    """One family's facts. Compiled code reads them, so a flag is an integer."""

    noc: NocRegisters
    largest_packet: int
    dram_read_alignment: int
    first_count: int  # the offsets of the two counts within a stream's registers
    second_count: int
    has_fence: int  # and the register that tunes a RISC's pipeline
    has_reset_registers: int  # otherwise the RISCs' first addresses are configuration words
    gates_dst_clock: int
    invalidation_word: int  # the configuration word that empties instruction caches
    conditions: Conditions
    addr_mod_bits: int  # in an instruction; with two, the thread's bias supplies the third
    remembers_source_formats: int  # otherwise the matrix unit must be told them
    miscounts_minus_one: int  # a fault in the matrix unit's adder
    clears_wide_rows: int  # ZEROACC's sixteen rows may be of 32-bit values
    movb2d_mode_shift: int
    stores_sign_magnitude: int  # SFPLOAD and SFPSTORE convert int32 from and to it
    canonical_mad: int  # SFPMAD has one NaN and signed zeros, and rounds before it flushes
    wraps_src_a: int  # an unpacker goes on from SrcA's last row to its first
    unpack_throttles: int  # how many speeds an unpacker has
    tilize_run: int  # the most values that lie together in L1 when an unpacker tilizes
    packers: int  # four that take a row each, or one that takes up to four


FAMILIES = {
    "wormhole": Family(
        noc=NocRegisters(0x400, 0x28, 0x24, 0x2C, 0x138, 0b1110011011, wide_addresses=False),
        largest_packet=8192,
        dram_read_alignment=32,
        first_count=0x0C,
        second_count=0x10,
        has_fence=False,
        has_reset_registers=False,
        gates_dst_clock=False,
        invalidation_word=157,
        conditions=Conditions(2, 4, 0x78, 0x80, 0x4000, sources_full=0x400, sources_empty=0x100),
        addr_mod_bits=2,
        remembers_source_formats=False,
        miscounts_minus_one=True,
        clears_wide_rows=False,
        movb2d_mode_shift=12,
        stores_sign_magnitude=True,
        canonical_mad=False,
        wraps_src_a=False,
        unpack_throttles=3,
        tilize_run=16,
        packers=4,
    ),
    "blackhole": Family(
        noc=NocRegisters(0x800, 0x40, 0x28, 0x44, 0x148, 0b10110111111, wide_addresses=True),
        largest_packet=16384,
        dram_read_alignment=64,
        first_count=0x20,
        second_count=0x28,
        has_fence=True,
        has_reset_registers=True,
        gates_dst_clock=True,
        invalidation_word=185,
        conditions=Conditions(2, 4, 8, 0x10, 0x800, sources_full=0x80, sources_empty=0x20),
        addr_mod_bits=3,
        remembers_source_formats=True,
        miscounts_minus_one=False,
        clears_wide_rows=True,
        movb2d_mode_shift=11,
        stores_sign_magnitude=False,
        canonical_mad=True,
        wraps_src_a=True,
        unpack_throttles=4,
        tilize_run=32,
        packers=1,
    ),
}
