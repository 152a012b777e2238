"""Which zone a byte is a mark of, or lies within."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ttc.link.unit import Frame
from ttc.size.read.binary import Binary
from ttc.size.read.conventions import Kind, conventions_of
from ttc.size.read.files import line_text, location, read_source, source_lines
from ttc.size.read.ranges import RangeMap
from ttc.size.read.sources import Chain

_MACRO = re.compile(r'DeviceZoneScoped\w*\s*\(\s*"([^"]*)"')
_ZONE_ID = re.compile(r"<\(?[a-z ]*\)?(\d+)")


class Extent(NamedTuple):
    """The lines that a zone covers."""

    name: str
    file: str
    first: int
    last: int


class Zones:
    """ttc's ELFs list their zones. In C++ a zone is an object of a template over the zone's id,
    so the lines that call its constructor and its destructor are its extent.
    """

    def __init__(self, binary: Binary, chains: Iterable[Chain]) -> None:
        self._conventions = conventions_of(binary)
        if binary.notes:
            extents = [Extent(*span) for span in binary.notes.spans]
            self._by_id = {}
        else:
            self._by_id = self._find_scopes(chains)
            extents = list(self._by_id.values())
        self._by_line: dict[str, RangeMap[str]] = {zone.file: RangeMap("") for zone in extents}
        innermost_first = sorted(extents, key=lambda zone: (-zone.first, zone.last))
        for zone in reversed(innermost_first):
            self._by_line[zone.file].paint(zone.first, zone.last + 1, zone.name)

    def around(self, chain: Chain) -> str:
        """The innermost zone around this code, or the one that it records; "" if none."""
        if scope := self._scope(chain):
            return self._by_id[scope[0]].name
        for frame in reversed(chain):
            if frame.file in self._by_line and (name := self._by_line[frame.file][frame.line]):
                return name
        return ""

    def _scope(self, chain: Chain) -> tuple[str, Frame] | None:
        """The id of the C++ zone that this code records, and the line that it was called from."""
        for depth, frame in enumerate(chain):
            if self._conventions.purpose(frame) is Kind.ZONES:
                if depth == 0:  # a function of the profiler's own, which all zones share
                    return None
                call, number = chain[depth - 1], _ZONE_ID.search(frame.function)
                return (f"{call.file} {number[1] if number else call.line}", call)
        return None

    def _find_scopes(self, chains: Iterable[Chain]) -> dict[str, Extent]:
        calls: dict[str, list[Frame]] = {}
        for key, call in filter(None, map(self._scope, chains)):
            calls.setdefault(key, []).append(call)
        return {key: _extent(frames) for key, frames in calls.items()}


def _extent(calls: list[Frame]) -> Extent:
    file, lines = calls[0].file, [call.line for call in calls]
    macro = _MACRO.search(line_text(source_lines(read_source, file), min(lines)))
    return Extent(macro[1] if macro else location(file, min(lines)), file, min(lines), max(lines))
