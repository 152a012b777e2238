"""The order in which the FPU visits the rows of a tile.

A tile is 64 rows of 16 numbers: four faces of 16 rows, left to right and then top to bottom. An
instruction names its Dst row, but reads SrcA and SrcB at two counters, and each instruction moves
those on by one of four AddrMods. A walk lists the visits of one operation, and the four
AddrMods that lead from each visit to the next.
"""

from collections.abc import Iterable
from typing import NamedTuple

TILE_ROWS = 64
FACE_ROWS = 16
LAST_MOD = 3  # leads back to the start, and on to the next fidelity phase
SPARE_MOD = 2  # stands still, in a walk that has no use for it


class Walk(NamedTuple):
    """One operation on one tile."""

    addr_mods: tuple[int, ...]  # the words of ADDR_MOD_AB: SrcA rows at bit 0, SrcB rows at bit 8
    visits: tuple[tuple[int, int], ...]  # for each instruction: its Dst row and its AddrMod


def _walk(rows: Iterable[tuple[int, int, int]]) -> Walk:
    """The walk through these (SrcA, SrcB, Dst) rows."""
    visited = list(rows)
    *moves, home = (
        (next_a - a) % TILE_ROWS | (next_b - b) % TILE_ROWS << 8
        for (a, b, _), (next_a, next_b, _) in zip(visited, [*visited[1:], visited[0]], strict=True)
    )
    steps = list(dict.fromkeys(moves))
    modes = [*(steps.index(move) for move in moves), LAST_MOD]
    return Walk(
        (*steps, *[0] * (LAST_MOD - len(steps)), home),
        tuple((dst, mode) for (_, _, dst), mode in zip(visited, modes, strict=True)),
    )


def _row(down: int, across: int, within: int = 0) -> int:
    return (2 * down + across) * FACE_ROWS + within


def _cover(rows_at_once: int) -> list[tuple[int, int, int]]:
    """A whole tile, as (face down, face across, row within the face)."""
    faces = ((0, 0), (0, 1), (1, 0), (1, 1))
    return [(*face, row) for face in faces for row in range(0, FACE_ROWS, rows_at_once)]


def _matmul(order: str, transposed: bool) -> Walk:
    """Dst += SrcB @ SrcA: eight rows of SrcB at a time, by a whole face of SrcA.

    Each visit of `order` is three digits: which eight rows of the result, which half of the shared
    axis, and which half of the result's columns.
    """
    rows = []
    for visit in order.split():
        eight, k, j = map(int, visit)
        i, row = divmod(8 * eight, FACE_ROWS)
        rows.append((_row(j, k) if transposed else _row(k, j), _row(i, k, row), _row(i, j, row)))
    return _walk(rows)


# The FPU stalls on eight rows of Dst that it wrote in the last few cycles. These orders put five
# other visits or more between two to the same rows, and still need only four AddrMods.
MATMUL = (
    _matmul("000 110 011 301 200 111 010 300 201 311 210 100 001 310 211 101", transposed=False),
    _matmul("000 100 011 111 200 300 211 311 001 101 010 110 201 301 210 310", transposed=True),
)

# By `instr_mod19`, the broadcast: none, SrcB's first column, its first row, its first number.
ELEMENTWISE = (
    _walk((_row(i, j, r), _row(i, j, r), _row(i, j, r)) for i, j, r in _cover(8)),
    _walk((_row(i, j, r), _row(i, 0, r), _row(i, j, r)) for i, j, r in _cover(8)),
    _walk((_row(i, j, r), _row(0, j), _row(i, j, r)) for i, j, r in _cover(8)),
    _walk((_row(i, j, r), 0, _row(i, j, r)) for i, j, r in _cover(8)),
)
FACES_SWAPPED = _walk((_row(i, j, r), _row(i, j, r), _row(j, i, r)) for i, j, r in _cover(8))
COLUMN_SPREAD = _walk((0, _row(i, 0, r), _row(i, j, r)) for i, j, r in _cover(4))

# Pooling folds a face of SrcA into one row of Dst. Faces that share a row are combined.
POOL = {
    "row": _walk((_row(i, j), 0, _row(i, 0)) for i, j, _ in _cover(16)),
    "col": _walk((_row(i, j), 0, _row(0, j)) for i, j, _ in _cover(16)),
    "block": _walk((_row(i, j), 0, _row(0, 1)) for i, j, _ in _cover(16)),
}
