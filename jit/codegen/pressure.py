"""Refuses a function with so many values alive at once that allocating registers takes minutes."""

import re
from itertools import accumulate

from ttc.diagnostics import Diagnostic, Error, Span
from ttc.ir import limits
from ttc.ir import nodes as ir


def check_pressure(function: ir.Function, lines: list[str]) -> None:
    """A value counts as alive from the first line of LLVM IR that names it to the last."""
    if len(lines) <= limits.LIVE_VALUES:
        return
    mentions = re.findall(r"%v\d+", "\n".join(lines))
    changes = [0] * len(mentions)
    for last in {name: at for at, name in enumerate(mentions)}.values():
        changes[last] -= 1
    for first in {name: at for at, name in reversed([*enumerate(mentions)])}.values():
        changes[first] += 1
    if max(accumulate(changes), default=0) > limits.LIVE_VALUES:
        name, file, line, *_ = function.site
        message = f"`{name}` holds more than the limit of {limits.LIVE_VALUES:,} values at once"
        help = "no RISC's stack has room for them: keep them in a buffer, and loop over it"
        raise Error(Diagnostic("E0103", message, Span(file, line), help))
