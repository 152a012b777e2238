"""Names of block expressions whose blocks have been stored into since.

An expression reads its blocks only when it is stored. So after `e = t + 1` and `t.store(x)`, `e`
would be `x + 1`, where NumPy's would not have changed. Reading such a name is an error.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ttc.frontend import library
from ttc.frontend.evaluator.context import Context, Overwrite
from ttc.frontend.values import SEQUENCES, Poison, Record, is_block, is_computed_block

_CODE = "E0366"
_HELP = "an expression is computed only when it is stored: store it in a `Local` beforehand"


def note_store(cx: Context, name: str, overlaps: Callable[[Context, Record], bool]) -> None:
    """A store into the block `name`, which changes those blocks that it `overlaps`."""
    reason = f"reads `{name}`, which line {cx.user_line()[1]} stores into after it was written"
    repeat(cx, [Overwrite(overlaps, Poison(_CODE, reason, _HELP))])


def repeat(cx: Context, overwrites: list[Overwrite]) -> None:
    """Apply these to the names in sight. They may be those of a helper, or of a loop's round."""
    cx.overwrites += overwrites
    for frame in cx.frame.stack() if overwrites else ():
        for name, value in () if frame.file.library else frame.names.items():
            if blocks := _computed_from(value):
                hits = (x.outcome for x in overwrites for each in blocks if x.overlaps(cx, each))
                frame.names[name] = next(hits, value)


def check_operands(cx: Context, values: Sequence[Any], earlier: Sequence[int]) -> None:
    """Refuse `(t + 1) + f()` if `f` stores into `t`. Each value was made after `earlier` stores."""
    for value, count in zip(values, earlier, strict=True):
        for block in _computed_from(value):
            for overwrite in cx.overwrites[count:]:
                if overwrite.overlaps(cx, block):
                    cx.fail(_CODE, f"a part of this {overwrite.outcome.reason}", _HELP)


def since(cx: Context, earlier: int) -> list[Overwrite]:
    """Those after the first `earlier`, once each, however often they have been repeated."""
    return list(dict.fromkeys(cx.overwrites[earlier:]))


def count(cx: Context) -> int:
    """How many names in sight are outdated."""
    values = (value for frame in cx.frame.stack() for value in frame.names.values())
    return sum(type(value) is Poison and value.code == _CODE for value in values)


def _computed_from(value: Any, is_operand: bool = False) -> list[Record]:
    """A mere `.T` or broadcast follows its block, as a view does in NumPy."""
    if type(value) in SEQUENCES:
        return [block for item in value for block in _computed_from(item, is_operand)]
    if is_computed_block(value):
        kind, _, operands = library.operation_of(value)
        return _computed_from(operands, is_operand or kind != "view")
    return [value] if is_operand and is_block(value) else []
