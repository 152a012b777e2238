"""The device's side of `print`: words for the host. Text stays on the host."""

from ttc.firmware.lib.abi import host
from ttc.lang.kernel import func


def begin(index: int) -> None:
    """Start the print that has this index in `Interface.prints`."""
    put(index)


@func(inline=False)
def put(word: int) -> None:
    """Send the next word of its values."""
    host.print_word(word)


def end() -> None:
    """Nothing marks the end: the host knows from the index how many words a print has."""
