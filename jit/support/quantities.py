"""Sizes, durations, grids and percentages, as people write them."""

import re

from ttc.diagnostics import Diagnostic, Error

_BYTES = r"0x([0-9a-f]{1,12})|([0-9]{1,13}(?:\.[0-9]{1,6})?) ?(?:([kmg])(?:i?b)?|b)?"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_bytes(text: str, what: str) -> int:
    """`17408`, `17K` or `0x4400`. `what` names the option or setting, for the error."""
    if match := re.fullmatch(_BYTES, text.strip().lower().replace("_", "")):
        hexadecimal, number, unit = match.groups()
        if hexadecimal:
            return int(hexadecimal, 16)
        size = float(number) * (1 << 10 * " kmg".index(unit or " "))
        if unit or "." not in number:
            return int(size)
    help = "write a number of bytes as 17408, 17K or 0x4400"
    raise Error(Diagnostic("E0602", f"{what}: `{text[:60]}` is not a size", help=help))


def parse_seconds(text: str, what: str) -> int:
    """`90s`, `12h` or `7d`. `what` names the option, for the error."""
    if match := re.fullmatch(r"([0-9]{1,9}) ?([smhdw])", text.strip().lower()):
        return int(match[1]) * _SECONDS[match[2]]
    help = "write a duration as 90s, 30m, 12h, 7d or 4w"
    raise Error(Diagnostic("E0602", f"{what}: `{text[:60]}` is not a duration", help=help))


def percentage(share: float) -> str:
    """With as many decimals as it takes to show a small one."""
    percent = 100 * abs(share)
    return f"{percent:,.0f}%" if percent >= 10 or not share else f"{max(percent, 0.0001):.2g}%"


def parse_grid(text: str) -> tuple[int, int]:
    """`8x7`, as the `type` of an option."""
    if not (match := re.fullmatch(r"\s*([0-9]{1,4})\s*[xX,]\s*([0-9]{1,4})\s*", text)):
        from argparse import ArgumentTypeError

        raise ArgumentTypeError("expected columns and rows, such as 8x7")
    return int(match[1]), int(match[2])
