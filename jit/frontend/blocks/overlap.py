"""Whether two blocks have tiles in common."""

from ttc.lang.planning import BlockRef


def offsets(a: BlockRef, b: BlockRef) -> list[int | None]:
    """How far `a` starts from `b` along each axis, or None where only the kernel's run can tell."""
    corners = zip(a.corner, b.corner, strict=True)
    return [x - y if isinstance(x, int) and isinstance(y, int) else None for x, y in corners]


def may_overlap(a: BlockRef, b: BlockRef) -> bool:
    """Whether the two can have a tile in common."""
    if (a.buffer, a.role) != (b.buffer, b.role):
        return False
    spans = zip(offsets(a, b), a.shape, b.shape, strict=True)
    return all(offset is None or -length < offset < other for offset, length, other in spans)
