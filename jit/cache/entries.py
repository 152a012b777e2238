"""The variants in a store, as `ttc cache` lists them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ttc.cache.eviction import evictions, holdings
from ttc.cache.keys import Inputs
from ttc.cache.store import Damaged, Store
from ttc.chips.chip import KERNEL_RISCS
from ttc.diagnostics import Diagnostic, Error
from ttc.link.limits.model import Limit


class Summary(NamedTuple):
    """The readable part of a variant's manifest."""

    kernel: str
    file: str
    """Where it was first built from. This is no input: a copy elsewhere is a hit."""
    arch: str
    consts: dict[str, Any]
    options: dict[str, Any]
    """As it was first asked for, so that it can be built again."""
    inputs: Inputs
    bytes: dict[str, int]
    """Text and data, by RISC."""
    limits: dict[str, tuple[int, int]]
    """Used and limit, by name."""

    @classmethod
    def from_record(cls, record: Any) -> "Summary":
        """Other versions of ttc share the store, so nothing about a record is taken on trust."""
        try:
            if not record["bytes"].keys() <= {*KERNEL_RISCS}:  # they become names of files
                raise ValueError
            return cls(
                str(record["kernel"]),
                str(record["file"]),
                str(record["arch"]),
                dict(record["consts"].items()),
                dict(record["options"].items()),
                {label: str(value) for label, value in record["inputs"].items()},
                {risc: int(size) for risc, size in record["bytes"].items()},
                {name: (int(used), int(most)) for name, (used, most) in record["limits"].items()},
            )
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
            raise ValueError("not a variant's record") from None

    @property
    def runtime(self) -> str:
        """An entry that does not say is from before there was a choice."""
        return self.inputs.get("--runtime", "native")

    def checked_limits(self) -> list[Limit]:
        """`limits` as records. Those of a RISC that has no kernel are its firmware's."""
        limits = (Limit.named(name, *figures) for name, figures in self.limits.items())
        kernels = {"", *self.bytes}
        return [
            x if x.risc in kernels or x.name.endswith(".l1") else x._replace(of_firmware=True)
            for x in limits
        ]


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
        message, help = f"{len(found)} keys start with `{prefix}`", f"give more of it: {keys}"
    else:
        gone = [gone for key, gone in evictions(store).items() if key.startswith(prefix)]
        message = f"the cache in {store.root} has no entry `{prefix}`"
        help = f"it was evicted {gone[0].reason}" if gone else "`ttc cache ls` lists the keys"
    raise Error(Diagnostic("E0620", message, help=help))
