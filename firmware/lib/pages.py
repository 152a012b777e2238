"""Finding a tensor's pages, and moving runs of them. `words` is the address of its description.

These loops decide how fast a kernel can start transfers. So the description is loaded once for a
run, a page in DRAM is found by multiplying, and most in L1 by stepping on from the last: a division
takes up to 33 cycles.
"""

from typing import NamedTuple

from ttc.abi import tensor_words
from ttc.chips.formats import TILE_SIDE
from ttc.chips.noc import Request
from ttc.firmware.lib import noc, nodes
from ttc.firmware.lib.abi import host
from ttc.lang.intrinsics import load_fixed
from ttc.lang.kernel import func
from ttc.lang.scalars import Const, u32, u64

_RECIPROCAL = -(-(1 << 32) // host.DRAM_BANKS)  # exact below 2**28 pages, which fill any DRAM


def field(words: int, index: int) -> int:
    """One of the words that describe a tensor."""
    return load_fixed(words + 4 * index, non_negative=index != tensor_words.ADDRESS)


def placement(words: int, name: str) -> int:
    """One field of a tensor's `Placement`."""
    return field(words, tensor_words.placement_word(name))


def in_dram(page: int, base: int, page_bytes: int, on: int) -> tuple[int, int]:
    """The node and the address of a page of those that are interleaved over DRAM from `base`."""
    slot = int(u32(u64(u32(page)) * u64(_RECIPROCAL) >> 32))
    node, offset = host.dram_bank(page - slot * host.DRAM_BANKS, on)
    return node, base + slot * page_bytes + offset


class Paging(NamedTuple):
    """What every page's address needs, loaded together so that the loads overlap."""

    words: int
    grid_width: int  # 0 in DRAM
    base: int
    page_bytes: int


class Run(NamedTuple):
    """Where a page is in L1, and how to find those that follow it without dividing again."""

    node: int
    address: int
    pages: int  # for how many the steps hold, this one included
    node_step: int
    address_step: int


def paging_of(words: int, offset: int = 0) -> Paging:
    """For the tensor's own pages, each from byte `offset` on."""
    width, base = placement(words, "grid_width"), field(words, tensor_words.ADDRESS)
    return Paging(words, width, base + offset, field(words, tensor_words.PAGE_BYTES))


def locate(paging: Paging, page: int, on: int) -> tuple[int, int]:
    """The node and the address of a page: `Placement.locate`, on the device."""
    if paging.grid_width == 0:
        return in_dram(page, paging.base, paging.page_bytes, on)
    run = _in_l1(paging, page, downward=False)
    return run.node, run.address


def _in_l1(paging: Paging, page: int, downward: bool) -> Run:
    """The next page is the one beside this; or in a shard, if `downward`, the one below."""
    words, width, base, page_bytes = paging
    columns, shard_rows, pages = placement(words, "columns"), placement(words, "shard_rows"), 0
    slot, bank = _divide(page, columns)
    if shard_rows:
        shard_columns = placement(words, "shard_columns")
        (down, row), (across, column) = _divide(slot, shard_rows), _divide(bank, shard_columns)
        pages = shard_rows - row if downward else min(shard_columns - column, columns - bank)
        slot, bank = row * shard_columns + column, down * placement(words, "shards_across") + across
    address = base + slot * page_bytes
    if host.SHUFFLES_L1 and not shard_rows:
        node, offset = host.l1_bank(bank)
        return Run(node, address + offset, 1, 0, 0)
    y, x = _divide(bank, width)
    node, gap = nodes.worker_node(x, y), nodes.NETWORK.gap_after
    if shard_rows:
        return Run(node, address, pages, 0, page_bytes)
    end = gap if gap and x < gap < width else width  # of the cores that lie side by side
    return Run(node, address, end - x, nodes.node_at(1, 0), 0)


def stored_row(words: int, row: int) -> tuple[int, int]:
    """For a host that does not pad rows: where a row of the padded tensor is among those that it
    stores, and how many follow in its plane, itself included."""
    height = field(words, tensor_words.SHAPE + 2)
    plane, within = _divide(row, field(words, tensor_words.TILE_SHAPE + 2) * TILE_SIDE)
    return plane * height + within, height - within


@func(inline=False)
def move_tile(request: Const[str], on: Const[int], words: int, page: int, local: int) -> None:
    """Start reading or writing one whole page."""
    paging = paging_of(words)
    noc.expect(request, 1, on, frees=True)
    _start(request, on, *locate(paging, page, on), local, paging.page_bytes)


@func(inline=False)
def move_tiles(
    request: Const[str], on: Const[int], words: int, page: int, local: int, count: int
) -> None:
    """Start reading or writing `count` whole pages that follow each other at both ends."""
    paging = paging_of(words)
    size = paging.page_bytes
    _move_run(request, on, paging, (page, count, None), size, (local, size))


@func(inline=False)
def move_rows(
    request: Const[str],
    on: Const[int],
    words: int,
    row: int,
    rows: int,
    offset: int,
    size: int,
    local: int,
    pitch: int,
) -> None:
    """Move `size` bytes from `offset` of each of `rows` rows, which lie `pitch` apart in L1."""
    page_bytes = field(words, tensor_words.PAGE_BYTES)
    step = field(words, tensor_words.ROW_PAGES)
    if not host.PADS_ROWS:
        row, stored = stored_row(words, row)
        rows, size = min(rows, stored), min(size, step * page_bytes - offset)
    while size > 0:  # a packet ends where a page does
        across, within = _divide(offset, page_bytes)
        part = min(size, page_bytes - within)
        if pitch > nodes.NETWORK.largest_packet:  # seldom, and usually known to the compiler
            part = min(part, nodes.NETWORK.largest_packet)
        pages = row * step + across, rows, step
        _move_run(request, on, paging_of(words, within), pages, part, (local, pitch))
        offset, local, size = offset + part, local + part, size - part


def _move_run(
    request: str,
    on: int,
    paging: Paging,
    pages: tuple[int, int, int | None],
    size: int,
    in_l1: tuple[int, int],
) -> None:
    """Move `size` bytes of each of `pages`: the first, how many, and if they are rows, the step
    from one down to the next. `in_l1` has the first's address here, and the step to the next."""
    (page, count, down), (local, pitch) = pages, in_l1
    if count <= 0:
        return
    step = 1 if down is None else down
    end = page + count * step
    noc.expect(request, count, on)
    while paging.grid_width == 0:
        node, remote = in_dram(page, paging.base, paging.page_bytes, on)
        noc.await_free(request, on)
        _start(request, on, node, remote, local, size)
        page, local = page + step, local + pitch
        if page == end:
            return
    while True:
        node, remote, left, node_step, address_step = _in_l1(paging, page, down is not None)
        while True:
            noc.await_free(request, on)
            _start(request, on, node, remote, local, size)
            page, local, left = page + step, local + pitch, left - 1
            if page == end:
                return
            if left == 0:
                break
            node, remote = node + node_step, remote + address_step


def _start(request: str, on: int, node: int, remote: int, local: int, size: int) -> None:
    if request == Request.READ:
        noc.start_read(node, remote, local, size, on)
    else:
        noc.start_write(local, node, remote, size, on)


def _divide(dividend: int, divisor: int) -> tuple[int, int]:
    quotient = int(u32(dividend) // u32(divisor))
    return quotient, dividend - quotient * divisor
