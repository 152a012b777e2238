"""Finding a tensor's pages, and moving runs of them. `words` is the address of its description.

These loops decide how fast a kernel can start transfers. So the description is loaded once for a
run, and a page in DRAM is found by multiplying: a division takes up to 33 cycles.
"""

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


def locate(words: int, page: int, base: int, page_bytes: int, on: int) -> tuple[int, int]:
    """The node and the address of a page: `Placement.locate`, on the device."""
    width = placement(words, "grid_width")
    if width == 0:
        return in_dram(page, base, page_bytes, on)
    slot, bank = _divide(page, placement(words, "columns"))
    shard_rows = placement(words, "shard_rows")
    if shard_rows:
        shard_columns = placement(words, "shard_columns")
        (down, row), (across, column) = _divide(slot, shard_rows), _divide(bank, shard_columns)
        slot, bank = row * shard_columns + column, down * placement(words, "shards_across") + across
    if host.SHUFFLES_L1 and not shard_rows:
        node, offset = host.l1_bank(bank)
    else:
        y, x = _divide(bank, width)
        node, offset = nodes.worker_node(x, y), 0
    return node, base + slot * page_bytes + offset


def stored_row(words: int, row: int) -> tuple[int, int]:
    """For a host that does not pad rows: where a row of the padded tensor is among those that it
    stores, and how many follow in its plane, itself included."""
    height = field(words, tensor_words.SHAPE + 2)
    plane, within = _divide(row, field(words, tensor_words.TILE_SHAPE + 2) * TILE_SIDE)
    return plane * height + within, height - within


@func(inline=False)
def move_tile(request: Const[str], on: Const[int], words: int, page: int, local: int) -> None:
    """Start reading or writing one whole page."""
    size, base = field(words, tensor_words.PAGE_BYTES), field(words, tensor_words.ADDRESS)
    noc.expect(request, 1, on)
    _start(request, on, locate(words, page, base, size, on), local, size)


@func(inline=False)
def move_tiles(
    request: Const[str], on: Const[int], words: int, page: int, local: int, count: int
) -> None:
    """Start reading or writing `count` whole pages that follow each other at both ends."""
    size = field(words, tensor_words.PAGE_BYTES)
    _move_run(request, on, words, (page, 1, count), (0, size), (local, size))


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
        part = min(size, page_bytes - within, nodes.NETWORK.largest_packet)
        _move_run(
            request, on, words, (row * step + across, step, rows), (within, part), (local, pitch)
        )
        offset, local, size = offset + part, local + part, size - part


def _move_run(
    request: str,
    on: int,
    words: int,
    pages: tuple[int, int, int],
    part: tuple[int, int],
    in_l1: tuple[int, int],
) -> None:
    """Of `pages` (first, step, count), move the `part` (offset, size) to or from L1, at `in_l1`
    (first, step)."""
    (page, step, count), (offset, size), (local, pitch) = pages, part, in_l1
    if count <= 0:
        return
    base = field(words, tensor_words.ADDRESS) + offset
    page_bytes, end = field(words, tensor_words.PAGE_BYTES), page + count * step
    noc.expect(request, count, on)
    while True:
        _start(request, on, locate(words, page, base, page_bytes, on), local, size)
        page, local = page + step, local + pitch
        if page == end:
            return


def _start(request: str, on: int, remote: tuple[int, int], local: int, size: int) -> None:
    if request == Request.READ:
        noc.start_read(*remote, local, size, on)
    else:
        noc.start_write(local, *remote, size, on)


def _divide(dividend: int, divisor: int) -> tuple[int, int]:
    quotient = int(u32(dividend) // u32(divisor))
    return quotient, dividend - quotient * divisor
