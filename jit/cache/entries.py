"""The variants in a store, as `ttc cache` lists them."""

from collections.abc import Iterator
from typing import NamedTuple

from ttc.cache.eviction import evictions, holdings
from ttc.cache.store import Damaged, Store
from ttc.cache.summary import Summary
from ttc.diagnostics import Diagnostic, Error


class Entry(NamedTuple):
    """One stored variant, and how it has been used."""

    key: str
    summary: Summary
    elfs: dict[str, str]
    """Paths, by RISC."""
    size: int
    hits: int
    written: float
    used: float


def entries(store: Store, prefix: str = "") -> Iterator[Entry]:
    """The variants whose manifests can be read, in no order. Listing one is not a use of it."""
    for held in holdings(store, ("variants",)):
        if held.written is None or not held.key.startswith(prefix):
            continue
        try:
            summary = Summary.from_record(store.manifest(held.kind, held.key)["record"])
        except (OSError, Damaged, ValueError):
            continue
        elfs = {risc: store.path(held.kind, held.key, f"{risc}.elf") for risc in summary.bytes}
        yield Entry(held.key, summary, elfs, held.bytes, held.hits, held.written, held.used)


def find(store: Store, prefix: str) -> Entry:
    """The one variant whose key starts with `prefix`."""
    prefix = prefix.lower()
    found = list(entries(store, prefix))
    if len(found) == 1:
        return found[0]
    if found:
        keys = ", ".join(sorted(entry.key for entry in found)[:4])
        message, help = (
            f"{len(found)} keys start with `{prefix}`",
            f"give more characters of the key: {keys}",
        )
    else:
        gone = [gone for key, gone in evictions(store).items() if key.startswith(prefix)]
        message = f"the cache in {store.root} has no entry `{prefix}`"
        help = f"it was evicted {gone[0].reason}" if gone else "`ttc cache ls` lists the keys"
    raise Error(Diagnostic("E0620", message, help=help))
