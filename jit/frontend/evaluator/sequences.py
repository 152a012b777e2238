"""Things with items: tuples, ranges and arrays, and views of them."""

from collections.abc import Iterable, Sequence
from typing import Any

from ttc.diagnostics import Label
from ttc.frontend.evaluator import (
    checks,
    comprehensions,
    imports,
    integers,
    operators,
    phi,
    records,
    shadows,
    widths,
)
from ttc.frontend.evaluator.context import Context
from ttc.frontend.evaluator.state import ArrayUse
from ttc.frontend.values import (
    SCALARS,
    SEQUENCES,
    Generator,
    Range,
    Record,
    Unrolled,
    View,
    describe,
    is_constant,
)
from ttc.ir import limits
from ttc.ir import nodes as ir


def iterable(cx: Context, value: Any) -> Any:
    """`value` as something that `walk` takes: a tuple, `Range`, array, `View` or `Unrolled`."""
    kind = type(value)
    if kind in SEQUENCES or kind in (Range, View, Unrolled, ir.Storage):
        return value
    if kind is Record:
        if "__iter__" in value.cls.members:
            return iterable(cx, records.call_method(cx, value, "__iter__"))
        if value.cls.is_tuple:
            return tuple(value.fields.values())
    elif kind in (str, dict) or (isinstance(value, tuple) and records.is_native(value)):
        return tuple(value)
    elif kind is Generator:
        message = "a generator works only where it is used up at once, as in `sum` or `any`"
        cx.fail("E0203", message, "make it a list, with square brackets")
    imports.refuse_if_host(cx, value)
    cx.fail("E0204", f"{describe(value)} has no items to go through")


def items(cx: Context, value: Any) -> tuple[Any, ...]:
    """All the items, whose number must be known at compile time."""
    return value if type(value) is tuple and len(value) < 8 else tuple(each(cx, value))


def each(cx: Context, value: Any) -> Iterable[Any]:
    """As `items`, but an item is computed, or read from its array, only when it is reached."""
    if type(value) is Generator:
        return comprehensions.generate(cx, *value)
    value = iterable(cx, value)
    if type(value) in SEQUENCES:
        cx.step(len(value) // 8)
        return value  # type: ignore[no-any-return]
    if type(value) is Unrolled:
        return each(cx, value.items)
    count = known_length(cx, value, limits.SEQUENCE_LENGTH)
    cx.step(count // 8)
    return (item(cx, value, position) for position in range(count))


def known_length(cx: Context, value: Any, limit: int) -> int:
    """The number of items, which must be a constant within `limit`."""
    count = length(cx, value)
    if type(count) is ir.Value:
        help = "use a plain `for` over `range`, or make the bound a `Const`"
        cx.fail("E0207", "the number of items here must be known at compile time", help)
    if count > limit:
        what = "unroll" if limit == limits.UNROLL else "list"
        message = f"this would {what} {count:,} items, and the limit is {limit:,}"
        cx.fail("E0103", message, "use a plain `for` over `range`, which stays a loop")
    return count  # type: ignore[no-any-return]


def is_listed(value: Any) -> bool:
    """Whether a loop over it has a copy of its body for each item."""
    if type(value) is View:
        return all(map(is_listed, _sources(value)))
    return type(value) in SEQUENCES


def _sources(view: View) -> tuple[Any, ...]:
    return view.sources[:1] if view.kind == "enumerate" else view.sources


def known_range(bounds: Range) -> range | None:
    """Python's `range`, if all three bounds are constants."""
    return range(*map(integers.number, bounds)) if is_constant(bounds) else None


def require_integer(cx: Context, value: Any, what: str) -> None:
    """Fail unless `value` is an integer, whether constant or not."""
    if type(value) not in SCALARS or integers.type_of(value) == ir.FLOAT:
        imports.refuse_if_host(cx, value)
        help = "divide with `//`, which gives an integer" if type(value) is float else None
        cx.fail("E0204", f"{what} must be an integer, and this is {describe(value)}", help)


def make_range(cx: Context, *arguments: Any) -> Range:
    """`range(*arguments)`."""
    if not 1 <= len(arguments) <= 3:
        cx.fail("E0208", f"`range` takes 1 to 3 arguments, and got {len(arguments)}")
    for argument in arguments:
        require_integer(cx, argument, "an argument of `range`")
    given = [widened(cx, argument) for argument in arguments]
    bounds = Range(0, given[0], 1) if len(given) == 1 else Range(*(*given, 1)[:3])
    is_zero = operators.compare(cx, "==", bounds.step, 0)
    checks.refuse_or_fault(cx, is_zero, "ValueError: the step of a range must not be zero")
    return bounds


def widened(cx: Context, bound: Any) -> Any:
    """A range counts in 32 bits or more, so that `range(u8(250), 260)` does not wrap."""
    own = integers.type_of(bound)
    if own is None or (own.bits >= 32 and not own.provisional):
        return bound
    if type(bound) is ir.Value:
        return integers.convert(cx, bound, ir.INT)
    return int(integers.number(bound))


def _counter_type(cx: Context, bounds: Range) -> ir.Type:
    counter = None
    for own in filter(None, map(integers.type_of, bounds)):
        counter = integers.common_type(cx, ir.Value(counter or own), ir.Value(own))
    return counter or integers.smallest_type(*bounds[:2]) or ir.INT


def typed_bounds(cx: Context, bounds: Range) -> tuple[ir.Operand, ir.Operand, Any]:
    """Start and stop in the counter's type. A constant step stays plain: it may be negative."""
    counter = _counter_type(cx, bounds)
    start, stop = (integers.exactly(cx, bound, counter) for bound in bounds[:2])
    if type(bounds.step) is not int:
        return start, stop, integers.convert(cx, bounds.step, counter)
    integers.exactly(cx, abs(bounds.step), counter)
    return start, stop, bounds.step


def length(cx: Context, value: Any) -> Any:
    """`len(value)`, which may be a run-time value."""
    kind = type(value)
    if kind in SEQUENCES:
        return len(value)
    if kind is ir.Storage:
        return value.length
    if kind is Range:
        return _range_length(cx, value)
    if kind is View:
        return operators.extreme(cx, "<", [length(cx, source) for source in _sources(value)] or [0])
    if kind is Record and "__len__" in value.cls.members:
        return records.call_method(cx, value, "__len__")
    value = iterable(cx, value)
    return length(cx, value.items if type(value) is Unrolled else value)


def _range_length(cx: Context, bounds: Range) -> Any:
    if (known := known_range(bounds)) is not None:
        return max(0, -((known.start - known.stop) // known.step))  # `len` stops at 63 bits
    start, stop, step = typed_bounds(cx, bounds)
    signed, unsigned = (ir.I64, ir.U64) if start.type.bits == 64 else (ir.INT, ir.U32)

    def steps(low: Any, high: Any, stride: Any) -> Any:
        def count() -> Any:
            # The distance from one `int` to another may be more than an `int` holds.
            first, end, by = (integers.convert(cx, part, unsigned) for part in (low, high, stride))
            span = integers.arithmetic(cx, "-", integers.arithmetic(cx, "-", end, first), 1)
            rounds = integers.arithmetic(cx, "+", integers.arithmetic(cx, "//", span, by), 1)
            return integers.convert(cx, rounds, signed)

        return phi.branch(cx, integers.compare(cx, "<", low, high), count, lambda: 0)

    return phi.branch(
        cx,
        operators.compare(cx, ">", step, 0),
        lambda: steps(start, stop, step),
        lambda: steps(stop, start, operators.binary(cx, "-", 0, step)),
    )


def item(cx: Context, value: Any, position: Any) -> Any:
    """The item at a position that is known to be in range, and not negative."""
    kind = type(value)
    if kind is Range:
        if type(position) is ir.Value:
            position = integers.convert(cx, position, _counter_type(cx, value))
        elif not cx.in_library and ir.Literal in map(type, value):
            widths.note(cx, "counts in a type that its constants do not have")
        offset = operators.binary(cx, "*", position, value.step)
        return operators.binary(cx, "+", value.start, offset)
    if kind is ir.Storage:
        return load_element(cx, ir.Element(value, integers.convert(cx, position, ir.INT)))
    if kind is not View:
        return _pick(cx, value, position) if type(position) is ir.Value else value[position]
    if value.kind == "zip":
        return tuple(item(cx, source, position) for source in value.sources)
    source = value.sources[0]
    if value.kind == "dict":
        return item(cx, source, position)
    if value.kind == "enumerate":
        return (operators.binary(cx, "+", value.sources[1], position), item(cx, source, position))
    last = operators.binary(cx, "-", length(cx, source), 1)
    return item(cx, source, operators.binary(cx, "-", last, position))


def use_array(cx: Context, array: ir.Storage, writes: bool) -> None:
    """In Python the threads would share an array that the kernel made. Here each has a copy."""
    if cx.thread is None or array not in cx.common_arrays:
        return
    uses = cx.shared.array_uses.setdefault(cx.common_arrays[array], [])
    for use in uses:
        if use.thread != cx.thread and (writes or use.writes):
            verb = "writes" if use.writes else "reads"
            cx.fail(
                "E0215",
                f"`{array.name}` is in each core's private RAM, so two threads cannot share it",
                "pass values through a `CB`, or make an array inside each thread",
                related=(
                    Label(use.file.span(use.node), f"the {use.thread} thread {verb} it here"),
                ),
            )
    if not any((use.thread, use.writes) == (cx.thread, writes) for use in uses):
        uses.append(ArrayUse(cx.thread, writes, cx.user_frame().file, cx.user_frame().node))


def load_element(cx: Context, element: ir.Element) -> ir.Value:
    """Read one element of an array, a table or a state word."""
    storage = element.storage
    use_array(cx, storage, writes=False)
    non_negative = storage.kind == "table" and min(storage.initial) >= 0
    result = ir.Value(storage.element, non_negative)
    cx.emit(ir.Load(cx.site, result, element))
    return result


def checked_position(cx: Context, index: Any, count: Any) -> Any:
    """Python's index, which may count from the end, as a position."""
    if type(index) is type(count) is int and 0 <= index < count:
        return index
    require_integer(cx, index, "an index")
    index = integers.number(index)
    if type(index) is ir.Value and index.type.bits < 32:
        index = integers.convert(cx, index, ir.INT)
    if type(index) is ir.Value and cx.in_library:
        return index
    if not integers.is_non_negative(index):
        from_end = operators.binary(cx, "+", index, count)
        negative = operators.compare(cx, "<", index, 0)
        index = phi.branch(cx, negative, lambda: from_end, lambda: index)
    if type(index) is not ir.Value or cx.target.watcher:
        below, above = (
            operators.compare(cx, *test) for test in (("<", index, 0), (">=", index, count))
        )
        outside = operators.binary(cx, "|", below, above)
        checks.refuse_or_fault(cx, outside, "IndexError: index out of range")
    return index


def _pick(cx: Context, choices: tuple[Any, ...], position: ir.Value) -> Any:
    """A tuple's item at a run-time position: from a table if they are constants."""
    if not choices:
        cx.fail("E0210", "this always raises IndexError: the tuple is empty")
    try:
        pattern = phi.generalise(choices)
    except phi.Mismatch:
        help = "only numbers of one type can be chosen at run time: use `if`, or `ttc.unroll`"
        cx.fail("E0207", "the index of this tuple must be known at compile time", help)
    if type(pattern) is not ir.Variable:
        if type(pattern) in SEQUENCES:
            columns = zip(*choices, strict=True)
            return type(pattern)(_pick(cx, column, position) for column in columns)
        if all(choice == pattern for choice in choices):
            return pattern
        cx.fail("E0207", "the index of this tuple must be known at compile time")
    if widths.is_narrow(ir.Value(pattern.type)) and int in map(type, choices) and not cx.in_library:
        pattern.type = widths.PROMOTED
    picked = _pick_scalar(cx, choices, pattern.type, position)
    if pattern.shadow and shadows.are_kept(cx):
        originals = [shadows.of(cx, choice, pattern.type) for choice in choices]
        picked.shadow = _pick_scalar(cx, originals, ir.I64, position)
    return picked


def _pick_scalar(cx: Context, choices: Sequence[Any], kind: ir.Type, position: ir.Value) -> Any:
    operands = [integers.convert(cx, choice, kind) for choice in choices]
    if len(choices) > 2 and is_constant(tuple(choices)) and kind != ir.BOOL:
        numbers = tuple(map(integers.number, operands))
        table = cx.new_array("table", kind, len(numbers), *numbers)
        return item(cx, cx.storage.setdefault((kind, numbers), table), position)
    result = operands[-1]
    for at, operand in enumerate(operands[:-1]):
        result = integers.select(cx, integers.compare(cx, "==", position, at), operand, result)
    return result
