"""Why one key is not another: the labelled inputs in which they differ."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ttc.cache.entries import Entry
from ttc.cache.keys import CODE_FOR, FIRMWARE_KEY, LINES_AND_NAMES, Inputs

_WIDEST_VALUE = 60


class Difference(NamedTuple):
    """One input in two keys. None stands for a key that lacks it."""

    label: str
    old: str | None
    new: str | None

    def __str__(self) -> str:
        label, old, new = self
        if label == LINES_AND_NAMES:
            return "source lines moved or names changed, and the code did not"
        if old is None:
            return f"{label} is new" if _is_digest(new) else f"{label} {_cut(new)} is new"
        if new is None:
            return f"{label} is no longer used"
        if _is_digest(old) or _is_digest(new):
            return f"{label} changed"
        return f"{label} {_cut(old)} -> {_cut(new)}"


class Multiplier(NamedTuple):
    """An input, and how many values it has among the variants of a kernel."""

    label: str
    values: int


def differences(old: Inputs, new: Inputs) -> list[Difference]:
    """The causes. What merely follows from them is listed only where nothing else differs."""
    every = [
        Difference(label, old.get(label), new.get(label))
        for label in dict.fromkeys([*new, *old])
        if old.get(label) != new.get(label)
    ]
    causes = [difference for difference in every if not _follows(difference.label)]
    return causes or [d for d in every if d.label.startswith(CODE_FOR)] or every


def recompiled_riscs(old: Inputs, new: Inputs) -> list[str]:
    """The RISCs whose code is not the same under both inputs."""
    changed = (
        label for label in new if label.startswith(CODE_FOR) and old.get(label) != new[label]
    )
    return [label.removeprefix(CODE_FOR) for label in changed]


def nearest(inputs: Inputs, path: str, candidates: Iterable[Entry]) -> Entry | None:
    """Of the entries for this kernel or this file, the one that differs least, then the latest."""

    def distance(entry: Entry) -> tuple[bool, bool, int, float]:
        summary = entry.summary
        causes = sum(not _follows(d.label) for d in differences(summary.inputs, inputs))
        return summary.kernel != inputs["kernel"], summary.file != path, causes, -entry.used

    related = (
        e for e in candidates if inputs["kernel"] == e.summary.kernel or path == e.summary.file
    )
    return min(related, key=distance, default=None)


def multipliers(variants: Sequence[Entry]) -> list[Multiplier]:
    """The inputs that vary among a kernel's variants, the one with most values first."""
    present = Counter(label for entry in variants for label in entry.summary.inputs)
    distinct = {pair for entry in variants for pair in entry.summary.inputs.items()}
    values = Counter(label for label, _ in distinct)
    values.update(label for label, count in present.items() if count < len(variants))
    varying = [Multiplier(*pair) for pair in values.items() if pair[1] > 1]
    causes = [multiplier for multiplier in varying if not _follows(multiplier.label)]
    chosen = causes or [multiplier for multiplier in varying if multiplier.label == LINES_AND_NAMES]
    return sorted(chosen, key=lambda multiplier: (-multiplier.values, multiplier.label))


def _follows(label: str) -> bool:
    return label.startswith(CODE_FOR) or label in (LINES_AND_NAMES, FIRMWARE_KEY)


def _is_digest(value: str | None) -> bool:
    return bool(re.fullmatch("[0-9a-f]{32,}", value or ""))


def _cut(value: str | None) -> str:
    text = value or ""
    return text if len(text) <= _WIDEST_VALUE else f"{text[: _WIDEST_VALUE - 3]}..."
