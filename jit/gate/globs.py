"""Globs on the paths of a repository."""

from collections.abc import Iterator
from fnmatch import fnmatchcase


def matches(pattern: str, path: str) -> bool:
    """`*` stays within a name and `**` spans folders. A folder stands for all that is in it."""
    *_, reached = _progress(pattern, path.split("/"))
    return bool(reached)


def leads_into(pattern: str, path: str) -> bool:
    """Whether the glob matches `path`, or could match something beneath it."""
    names = path.split("/")
    return matches(pattern, path) or any(len(names) in x for x in _progress(pattern, names))


def _progress(pattern: str, names: list[str]) -> Iterator[set[int]]:
    """After each part of the pattern, how many of the names it can have matched."""
    reached = {0}
    for part in pattern.replace("\\", "/").split("/"):
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        elif part not in ("", "."):
            open_ends = (i for i in reached if i < len(names))
            reached = {i + 1 for i in open_ends if names[i] == part or fnmatchcase(names[i], part)}
        yield reached
