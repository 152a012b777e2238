"""The difference between two reports, each of one build or of many."""

from collections.abc import Sequence

from ttc.size.attribution.ledger import Entry
from ttc.size.report.build import Sheet, largest_variants
from ttc.size.report.views import Change, diff, follow_moves, view


def compare(old: Sequence[Sheet], new: Sequence[Sheet], by: str) -> list[Change]:
    """Two single builds are compared whatever their names. Otherwise kernels are matched by name
    and RISC, and each side's largest variant stands for it: hashes differ between two caches.
    """
    if len(old) == len(new) == 1:
        before = follow_moves(old[0].entries, new[0].entries, old[0].read, new[0].read)
        return diff(view(_named(before, ""), by), view(_named(new[0].entries, ""), by))
    olds, news = largest_variants(old), largest_variants(new)
    before, after = [], []
    for key, (sheet, entries) in olds.items():
        if key in news:
            entries = follow_moves(entries, news[key][1], sheet.read, news[key][0].read)
        before += _named(entries, sheet.name)
    for sheet, entries in news.values():
        after += _named(entries, sheet.name)
    return diff(view(before, by), view(after, by))


def _named(entries: Sequence[Entry], build: str) -> list[Entry]:
    return [entry._replace(build=build) for entry in entries]
