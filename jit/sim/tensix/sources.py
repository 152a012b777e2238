"""Who holds each bank of SrcA and SrcB, and in which format the matrix unit reads it."""

from ttc.sim.compiled import native
from ttc.sim.state import Core
from ttc.sim.tensix.formats import FLOAT_FORMATS, INT32, UINT16
from ttc.sim.tensix.state import SRC_B, Source, Tensix, Thread
from ttc.sim.violations import Illegal, Unmodelled

_MOVED_FORMATS = FLOAT_FORMATS | 1 << INT32 | 1 << UINT16


@native
def hand_over(source: Source, now: int) -> None:
    """Passes the bank that the unpacker has filled to the matrix unit."""
    if source.valid[source.filling]:
        raise Illegal("a source bank is handed to the matrix unit, which already has it")
    source.valid[source.filling], source.passed_at[source.filling] = 1, now
    source.filling ^= 1


@native
def release_sources(tensix: Tensix, thread: Thread, which: int, kept: int) -> None:
    """Moves on to the other bank of each source in `which`, and gives back those not `kept`."""
    for index in range(2):
        source = tensix.sources[index]
        if which >> index & 1:
            if not kept >> index & 1:
                if not source.valid[source.reading]:
                    raise Illegal("the matrix unit releases a source bank that it does not hold")
                source.valid[source.reading], source.passed_at[source.reading] = 0, thread.clock
            source.reading ^= 1


@native
def source_format(core: Core, thread: Thread, which: int, bank_of: int) -> int:
    """Blackhole remembers the format that each bank was unpacked to; Wormhole must be told."""
    config, source = core.tensix.config, core.tensix.sources[bank_of]
    explicit = thread.config.explicit_b if which else thread.config.explicit_a
    if core.family.remembers_source_formats and not explicit:
        format = source.formats[source.reading]
    elif which == SRC_B:
        format = config.src_b_format
    else:
        format = config.override_a_format if config.override_a else config.src_a_format
    if not _MOVED_FORMATS >> format & 1:
        raise Unmodelled("this format in a source register")
    return int(format)
