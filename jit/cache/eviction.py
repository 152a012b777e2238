"""Measuring the store, evicting from it, and remembering what was evicted.

Only files whose folder and name are ttc's own are ever seen here, so nothing else is deleted,
wherever the store lies.
"""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from ttc.cache.keys import KEY_LENGTH
from ttc.cache.store import KINDS, OLD_TALLY, TALLY, Damaged, Store, write_atomically

_OUR_FILE = re.compile(
    rf"([0-9a-f]{{{KEY_LENGTH}}})\.(json|hits|[a-z0-9_]+\.(?:elf|o))(\.[0-9a-f]{{12}}\.tmp)?"
)
_EVICTIONS = "evictions"
_EVICTION = re.compile(rf"([0-9a-f]{{{KEY_LENGTH}}}) (\d{{1,12}}) ([a-z ]+)")
_LOCK = "lock"
_LOCK_SECONDS = 60
_ABANDONED_SECONDS = 600  # files without a manifest for this long are no longer being written
_FILL = 0.8  # evict down to this share of the cap, so that the next build need not scan again


class Holding(NamedTuple):
    """The files of one item, as the folder lists them."""

    kind: str
    key: str
    paths: tuple[str, ...]
    bytes: int
    written: float | None
    """None if there is no manifest: the item is being written, or its writer was killed."""
    used: float
    hits: int


class Eviction(NamedTuple):
    """When an entry was evicted, and why."""

    time: int
    reason: str


class Removed(NamedTuple):
    """What was taken out of the store, and what is left."""

    variants: int
    items: int
    bytes: int
    bytes_left: int


def holdings(store: Store, kinds: tuple[str, ...] = KINDS) -> Iterator[Holding]:
    """Every item of these kinds, complete or not. No file is opened."""
    for kind in kinds:
        found: dict[str, Holding] = {}
        for key, role, path, status in _scan(os.path.join(store.folder, kind)):
            held = found.get(key) or Holding(kind, key, (), 0, None, 0.0, 0)
            found[key] = Holding(
                kind,
                key,
                (path, *held.paths) if role == "json" else (*held.paths, path),
                held.bytes + status.st_size,
                status.st_mtime if role == "json" else held.written,
                max(held.used, status.st_mtime),
                status.st_size if role == "hits" else held.hits,
            )
        yield from found.values()


def _scan(folder: str) -> Iterator[tuple[str, str, str, os.stat_result]]:
    if os.path.islink(folder) or not os.path.isdir(folder):
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if (match := _OUR_FILE.fullmatch(entry.name)) and not entry.is_dir():
                try:
                    status = entry.stat(follow_symlinks=False)
                except FileNotFoundError:  # renamed or evicted by another process just now
                    continue
                yield match[1], "tmp" if match[3] else match[2], entry.path, status


def enforce_cap(store: Store) -> None:
    """Called by a writer that saw the tally pass the cap."""
    with _locked(store):
        if store.count(0) > store.cap or store.is_being_measured():  # or another just did it
            _evict(store, int(store.cap * _FILL), None, "to keep the cache under its size cap")


def prune(store: Store, size: int, unused_seconds: float | None = None) -> Removed:
    """Remove the least recently used items until `size` bytes are left, and any unused so long."""
    if not os.path.isdir(store.folder):
        return Removed(0, 0, 0, 0)
    with _locked(store):
        return _evict(store, size, unused_seconds, "by ttc cache prune")


def clear(store: Store) -> Removed:
    """Delete all that ttc wrote in the store, and nothing else."""
    removed = prune(store, -1)
    for name in (_EVICTIONS, TALLY, _LOCK):
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(store.folder, name))
    for name in (*KINDS, ""):
        with suppress(OSError):  # it holds something that is not ours
            os.rmdir(os.path.join(store.folder, name))
    return removed


def remove(holding: Holding) -> None:
    """The manifest goes first, so a reader sees a miss and not a damaged item."""
    for path in holding.paths:
        with suppress(FileNotFoundError):
            os.unlink(path)


def damage(store: Store, holding: Holding) -> str | None:
    """What is wrong with an item, if anything is. One that is not yet complete is not wrong."""
    try:
        if holding.written is not None:
            store.read(holding.kind, holding.key)
    except Damaged as error:
        return str(error)
    except OSError as error:
        return None if isinstance(error, FileNotFoundError) else error.strerror
    return None


def evictions(store: Store) -> dict[str, Eviction]:
    """The variants evicted most recently, by key."""
    try:
        with open(os.path.join(store.folder, _EVICTIONS), errors="replace") as stream:
            matches = [_EVICTION.fullmatch(line.rstrip()) for line in stream]
    except OSError:
        return {}
    return {match[1]: Eviction(int(match[2]), match[3]) for match in matches if match}


@contextmanager
def _locked(store: Store) -> Iterator[None]:
    from filelock import FileLock

    with FileLock(os.path.join(store.folder, _LOCK), timeout=_LOCK_SECONDS, mode=0o666):
        yield


def _evict(store: Store, size: int, unused_seconds: float | None, reason: str) -> Removed:
    # The tally is set aside before the scan. So whatever is written from now on is in the new
    # tally, whatever was written before is seen by the scan, and nothing goes uncounted.
    old_tally = os.path.join(store.folder, OLD_TALLY)
    store.count(0)
    os.replace(os.path.join(store.folder, TALLY), old_tally)

    now = time.time()
    by_use = sorted(holdings(store), key=lambda holding: holding.used)
    left = total = sum(holding.bytes for holding in by_use)
    removed = []
    for holding in by_use:
        idle = now - holding.used
        abandoned = holding.written is None and idle > _ABANDONED_SECONDS
        if left > size or abandoned or (unused_seconds is not None and idle >= unused_seconds):
            remove(holding)
            removed.append(holding)
            left -= holding.bytes

    keys = [item.key for item in removed if item.kind == "variants" and item.written is not None]
    store.count(left + _remember(store, dict.fromkeys(keys, Eviction(int(now), reason))))
    os.unlink(old_tally)
    return Removed(len(keys), len(removed), total - left, left)


def _remember(store: Store, evicted: dict[str, Eviction]) -> int:
    """Add to the list of evictions, which may take a twentieth of the cap. Returns its size."""
    known = {key: old for key, old in evictions(store).items() if key not in evicted} | evicted
    text = "".join(f"{key} {when} {reason}\n" for key, (when, reason) in known.items())
    room = min(store.cap // 20, 1 << 20)
    if len(text) > room:
        text = text[len(text) - room :].partition("\n")[2]
    write_atomically(os.path.join(store.folder, _EVICTIONS), text.encode())
    return len(text)
