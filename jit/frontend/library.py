"""The compiler's side of its boundary with the device library: see `ttc.lang.planning`."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from itertools import takewhile
from typing import TYPE_CHECKING, Any

from ttc.chips.formats import FORMATS, Format
from ttc.frontend import emitter
from ttc.frontend.blocks import notes
from ttc.frontend.evaluator import imports, records
from ttc.frontend.values import Record
from ttc.lang import planning
from ttc.lang.planning import BlockRef, OperationRef, TermRef

if TYPE_CHECKING:
    from ttc.frontend.evaluator.context import Context

_PACKAGE = "ttc.firmware.lib."


class Routine(Enum):
    """Every function and class of the library that the compiler names: its module, and its name."""

    ARGUMENT_ADDRESS = "arguments", "argument_address"
    # A print is `begin` with its index in `Interface.prints`, `put` of each word, and `end`.
    PRINT_BEGIN = "dprint", "begin"
    PRINT_PUT = "dprint", "put"
    PRINT_END = "dprint", "end"
    UDIV = "long_division", "udiv"
    UMOD = "long_division", "umod"
    DIV = "long_division", "div"
    MOD = "long_division", "mod"

    CB = "cb", "CB"
    SEMAPHORE = "semaphore", "Semaphore"
    TENSOR = "tensor", "Tensor"

    DST_TILES = "compute.dst", "dst_tiles"
    SELECT_TILE = "compute.dst", "select_tile"
    AWAIT_PACKS = "compute.dst", "await_packs"
    ORDER_LOCALS = "compute.dst", "order_locals"
    TILE_REGS_ACQUIRE = "compute.dst", "tile_regs_acquire"
    TILE_REGS_COMMIT = "compute.dst", "tile_regs_commit"
    TILE_REGS_WAIT = "compute.dst", "tile_regs_wait"
    TILE_REGS_RELEASE = "compute.dst", "tile_regs_release"

    COINCIDE = "compute.tiles", "coincide"
    STRIP = "compute.tiles", "Strip"
    CLEAR = "compute.tiles", "clear"
    COPY = "compute.tiles", "copy"
    TILIZE = "compute.tiles", "tilize"
    SPREAD = "compute.tiles", "spread"
    COMBINE = "compute.tiles", "combine"
    MULTIPLY_ALONG = "compute.tiles", "multiply_along"
    REDUCE = "compute.tiles", "reduce"
    ADD_WHEN_PACKING = "compute.tiles", "add_when_packing"
    STORE = "compute.tiles", "store"
    STORE_ROWS = "compute.tiles", "store_rows"

    IS_WHOLE = "compute.whole", "is_whole"
    COPY_WHOLE = "compute.whole", "copy"
    TILIZE_WHOLE = "compute.whole", "tilize"
    SPREAD_WHOLE = "compute.whole", "spread"
    TRANSPOSE_WHOLE = "compute.whole", "transpose"
    REDUCE_WHOLE = "compute.whole", "reduce"

    AS_LANES = "sfpu.lanes", "as_lanes"
    READ_AS = "compute.unsigned", "read_as"
    AS_STORED = "compute.unsigned", "as_stored"
    WRITE_LANES = "sfpu.dst", "write_lanes"
    SPILL_LANES = "sfpu.dst", "spill_lanes"


def resolve(cx: Context, routine: Routine) -> Any:
    """The function or the class, as a value of the evaluator."""
    module, name = routine.value
    return imports.library_name(cx, _PACKAGE + module, name)


def is_a(value: object, cls: Routine) -> bool:
    """Whether `value` is a record of exactly this class."""
    module, name = cls.value
    found = (value.cls.file.module, value.cls.name) if isinstance(value, Record) else None
    return found == (_PACKAGE + module, name)


def block_ref(cx: Context, block: Record) -> BlockRef:
    """What the library tells of a value that `is_stored_block`."""
    ref: BlockRef = records.call_method(cx, block, "__block__")
    return ref


def operation_of(expression: Any) -> OperationRef:
    """The outermost operation of a value that `is_computed_block`."""
    return OperationRef(*expression.fields["__operation__"])


def term_of(lanes: Record) -> TermRef:
    """The outermost operation of a value that `is_lanes`."""
    return TermRef(*lanes.fields["__lanes__"])


def _declared_formats(cx: Context) -> tuple[Format, ...]:
    cx.not_while_folding()
    names = {buffer.facts.get("format") for buffer in cx.shared.buffers}
    return tuple(format for name, format in FORMATS.items() if name in names)


def _called_name(cx: Context) -> str:
    return [*takewhile(lambda frame: frame.file.library, cx.frame.stack())][-1].name


# The planners are imported on first use: they import the evaluator, and many kernels need none.


def _store_block(cx: Context, target: Record, value: object) -> None:
    from ttc.frontend.blocks.store import store

    store(emitter.Emitter(cx), target, value)


def _run_lanes(cx: Context, *arguments: Any) -> None:
    from ttc.frontend.sfpu.loop import run

    run(emitter.Emitter(cx), *arguments)


HANDLERS: dict[object, Callable[..., Any]] = {
    planning.BlockRef: lambda cx, *fields: BlockRef(*fields),
    planning.called_name: _called_name,
    planning.declared_formats: _declared_formats,
    planning.dst_holds: lambda cx, tile: notes.dst_holds(cx, tile),
    planning.note_broadcast: lambda cx, block, how: notes.note_broadcast(cx, block, how),
    planning.note_dst: lambda cx, tile, holds: notes.note_dst(cx, tile, holds),
    planning.note_pack: lambda cx, tile, block, at: notes.note_pack(cx, tile, block, at),
    planning.note_reduction: lambda cx, tile, axis: notes.note_reduction(cx, tile, axis),
    planning.run_lanes: _run_lanes,
    planning.store_block: _store_block,
}
