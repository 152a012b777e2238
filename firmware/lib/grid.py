"""Where a core is in the grid of a launch, and its share of the work."""

from ttc.firmware.lib.abi import host
from ttc.firmware.lib.hardware import ON_ETHERNET
from ttc.firmware.lib.indexing import bounded
from ttc.firmware.lib.ring import EthernetCore
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import current_thread, is_constant, refuse
from ttc.lang.scalars import u32

Workers = tuple[int | range, int | range]
Cores = Workers | EthernetCore
_OR_ETHERNET = "for an Ethernet core, write `ttc.SENDER` or `ttc.RECEIVER`"


def core() -> tuple[int, int]:
    """This core's (x, y) in the grid."""
    if ON_ETHERNET and current_thread() is not None:
        message = f"the {current_thread()} runs on an Ethernet core, which is not in the grid"
        refuse("E0331", message, "`ttc.chip()` says which chip it is on")
    return host.core()


def grid() -> tuple[int, int]:
    """The columns and rows of cores that this launch runs on."""
    return host.grid()


def my_share(count: int) -> range:
    """This core's part of `range(count)`.

    Parts are consecutive, differ in length by at most one, and go to the cores row by row, the
    longer ones first. An Ethernet thread gets the whole range.
    """
    count = bounded(count, "what `ttc.my_share` shares out")
    number = u32(host.core_number())
    each, extra = divmod(u32(max(count, 0)), u32(host.grid_cores()))
    if number < extra:  # as if every run were a long one
        each, extra = each + 1, u32(0)
    start = int(each * number + extra)
    return range(start, start + int(each))


def spans(cores: Workers) -> tuple[range, range]:
    """The columns and the rows of `cores=(xs, ys)`, which the watcher holds to the grid."""
    if not isinstance(cores, tuple) or len(cores) != 2:
        refuse("E0320", "`cores` is a pair (xs, ys), each an integer or a `range`", _OR_ETHERNET)
    return _span(cores[0], grid()[0], "column"), _span(cores[1], grid()[1], "row")


def _span(picked: int | range, extent: int, what: str) -> range:
    span = range(int(picked), int(picked) + 1) if isinstance(picked, int) else picked
    if not isinstance(span, range) or not is_constant(span.step) or span.step != 1:
        refuse("E0320", f"the {what}s of `cores` are an integer, or a `range` in steps of 1")
    start, stop = span.start, span.stop
    message = f"`cores` names {what}s {{0}} to {{1}}, which are not all in the grid"
    check(lambda: start >= stop or (start >= 0 and stop <= extent), message, start, stop - 1)
    return span
