"""The text of a failed `ensure`, which stays on the host. The device leaves only two words."""

import re
from collections.abc import Sequence


def check_message(template: str, detail: Sequence[int | str]) -> str:
    """With its values at `{0}` and `{1}`, or in hex at `{0:#x}`. A string stands as it is."""

    def value(field: re.Match[str]) -> str:
        if isinstance(word := detail[int(field[1])], str):
            return word
        word &= 0xFFFFFFFF
        return hex(word) if field[2] else str(word - (word >> 31 << 32))

    return re.sub(r"\{([01])(:#x)?\}", value, template)
