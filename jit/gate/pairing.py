"""Which kernel and variant of the base each one of the merge is compared with."""

from collections.abc import Collection, Iterable, Mapping

from ttc.gate.survey import Kernel
from ttc.gate.verdict import Subject


def pair_kernels(
    old: Collection[Kernel], new: Collection[Kernel], renames: Mapping[str, str]
) -> dict[Kernel, Kernel]:
    """New to old. A kernel is followed if its file was renamed, if it was, or if it moved."""
    pairs = {(file, name): (renames.get(file, file), name) for file, name in new}
    pairs = {kernel: before for kernel, before in pairs.items() if before in old}
    for part in (1, 0):  # first those that kept their name, then those that kept their file
        went = _by_part(set(old) - set(pairs.values()), part, {})
        came = _by_part(set(new) - set(pairs), part, renames)
        for shared in went.keys() & came.keys():
            if len(went[shared]) == len(came[shared]) == 1:
                pairs[came[shared][0]] = went[shared][0]
    return pairs


def pair_subjects(
    old: Iterable[Subject], new: Iterable[Subject], kernels: Mapping[Kernel, Kernel]
) -> dict[Subject, Subject]:
    """New to old. A variant with no equal takes the likest of those that are gone.

    Otherwise adding a constant, or changing a default, would lift the budget for growth.
    """
    candidates = dict.fromkeys(old)
    known = (s for s in new if s.home in kernels)
    renamed = {s: s._replace(file=kernels[s.home][0], kernel=kernels[s.home][1]) for s in known}
    pairs = {subject: before for subject, before in renamed.items() if before in candidates}
    kept = set(pairs.values())
    gone: dict[Subject, list[Subject]] = {}
    for before in candidates:
        if before not in kept:
            gone.setdefault(before._replace(consts=()), []).append(before)
    for subject, before in renamed.items():
        if subject not in pairs and (others := gone.get(before._replace(consts=()))):
            pairs[subject] = max(others, key=lambda other: len({*other.consts} & {*before.consts}))
    return pairs


def _by_part(
    kernels: Iterable[Kernel], part: int, renames: Mapping[str, str]
) -> dict[str, list[Kernel]]:
    groups: dict[str, list[Kernel]] = {}
    for file, name in kernels:
        groups.setdefault((renames.get(file, file), name)[part], []).append((file, name))
    return groups
