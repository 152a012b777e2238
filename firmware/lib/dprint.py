"""The device's side of `print`: a ring of words that the host drains. Text stays on the host."""

from ttc.chips import mailbox
from ttc.firmware.lib.hardware import CORE, REPORT, poll
from ttc.lang.intrinsics import load, store
from ttc.lang.kernel import func

RING = mailbox.print_ring(CORE)


def begin(index: int) -> None:
    put(index)


@func(inline=False)
def put(word: int) -> None:
    """Add a word, waiting for the host while the ring is full, so that nothing is ever lost."""
    written = load(REPORT + mailbox.PRINT_WRITTEN)
    while written - poll(REPORT + mailbox.PRINT_READ) == mailbox.PRINT_RING_WORDS:
        pass
    store(RING + 4 * (written % mailbox.PRINT_RING_WORDS), word)
    store(REPORT + mailbox.PRINT_WRITTEN, written + 1)


def end() -> None:
    """Nothing marks the end: the host knows from the index how many words a print has."""
