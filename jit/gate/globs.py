"""Globs on the paths of a repository."""

from fnmatch import fnmatchcase


def matches(pattern: str, path: str) -> bool:
    """`*` stays within a name and `**` spans folders. A folder stands for all that is in it."""
    names = path.split("/")
    reached = {0}  # how many names the parts so far can have matched
    for part in pattern.replace("\\", "/").split("/"):
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        elif part not in ("", "."):
            open_ends = (i for i in reached if i < len(names))
            reached = {i + 1 for i in open_ends if names[i] == part or fnmatchcase(names[i], part)}
    return bool(reached)
