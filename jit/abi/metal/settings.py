"""The engines' settings that an op zeroes as it starts and as it ends.

ttc's set-up and tt-llk's both take a setting that they do not write to be as after a reset, and
each writes some that the other does not. These are all the words that ttsim models but for the ECC
scrubber's, which is the firmware's. STATE_RESET_EN would be shorter, but ttsim refuses it.
"""

from typing import NamedTuple


class Settings(NamedTuple):
    """One family's words to zero."""

    config_words: tuple[int, ...]
    thread_words: dict[str, tuple[int, ...]]  # by TRISC: those that its instructions read


def _words(text: str) -> tuple[int, ...]:
    spans = [[int(end) for end in span.split("-")] for span in text.split()]
    return tuple(word for span in spans for word in range(span[0], span[-1] + 1))


SETTINGS = {
    "wormhole": Settings(
        _words(
            "0-2 8-9 14 16-17 20-27 41 44-45 47 52-53 56-61 64-65 72 74 80-81 84-87 92-93 96-101 "
            "104-105 124-127 152-155"
        ),
        {
            "trisc0": _words("0 3 39"),
            "trisc1": _words("0-3 5-7 9 11 13 15 17 19 21 23-30 48-55"),
            "trisc2": _words("0 31-34"),
        },
    ),
    "blackhole": Settings(
        _words(
            "0-2 12-15 17-18 20-21 24-25 28 50 56-57 59 64-65 68-73 76-77 84 86 92-93 112-113 "
            "119-121 124-125 180-183 220"
        ),
        {
            "trisc0": _words("0 5 41"),
            "trisc1": _words("0-3 5 7 12-19 28-35 47-54"),
            "trisc2": _words("0 37-40"),
        },
    ),
}
