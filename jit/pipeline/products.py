"""What each stage makes, and the form in which the cache keeps it."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from ttc.cache.keys import Inputs
from ttc.cache.store import Item
from ttc.cache.tiers import Kind
from ttc.ir.interface import Constant, Definition, Interface, Shrinkable
from ttc.link.linked import Linked
from ttc.link.unit import Unit
from ttc.options.model import Options
from ttc.pipeline.source import Dependencies, Target
from ttc.support.records import revive

if TYPE_CHECKING:
    from ttc.codegen.unit import Compiled


class Job(NamedTuple):
    """One variant to build: the target names its kernel, and the options pin every constant."""

    target: Target
    options: Options


class VariantList(NamedTuple):
    """The variants that a file, its pinned constants and its sweeps come to."""

    dependencies: Dependencies
    variants: tuple[tuple[str, dict[str, Constant]], ...]


class Manifest(NamedTuple):
    """What is known of a variant before it is linked, except for its code."""

    dependencies: Dependencies
    inputs: Inputs
    interface: Interface
    shrinkable: tuple[Shrinkable, ...]
    zones: tuple[tuple[str, str], ...]
    """Each (zone, RISC)."""
    definitions: tuple[Definition, ...]
    """The text of each is `shortened`."""


class Binaries(NamedTuple):
    """A variant's linked binaries."""

    inputs: Inputs
    riscs: Mapping[str, Linked]
    summary: Mapping[str, object] = {}
    """A `cache.summary.Summary`. It is written with them, and a build never reads it back."""


def _candidates(folder: str, candidate: Any) -> Kind[Any]:
    """What one request may come to, each valid while its dependencies are unchanged."""
    return Kind(
        folder,
        lambda candidates: Item(candidates, {}),
        lambda item: tuple(revive(candidate, data) for data in item.record),
    )


def _to_item(by_risc: Mapping[str, Any], suffix: str, **more: object) -> Item:
    """For records that have an `elf`, which goes in a file of its own."""
    records = {risc: record._replace(elf=None) for risc, record in by_risc.items()}
    return Item({**more, "linked": records}, {f"{x}.{suffix}": by_risc[x].elf for x in by_risc})


def _from_item(kind: Any, suffix: str, item: Item) -> Mapping[str, Any]:
    records = item.record["linked"].items()
    return {x: revive(kind, data)._replace(elf=item.files[f"{x}.{suffix}"]) for x, data in records}


def _by_risc(folder: str, kind: Any, suffix: str) -> Kind[Any]:
    return Kind(folder, partial(_to_item, suffix=suffix), partial(_from_item, kind, suffix))


def _object_to_item(compiled: "Compiled") -> Item:
    return Item(compiled._replace(elf=None), {"code.o": compiled.elf})  # type: ignore[arg-type]


def _object_from_item(item: Item) -> "Compiled":
    from ttc.codegen.unit import Compiled

    return revive(Compiled, item.record)._replace(elf=item.files["code.o"])


PLANS: Kind[tuple[VariantList, ...]] = _candidates("plans", VariantList)
MANIFESTS: Kind[tuple[Manifest, ...]] = _candidates("recipes", Manifest)
OBJECTS: "Kind[Compiled]" = Kind("objects", _object_to_item, _object_from_item)
PROGRAMS: Kind[Mapping[str, Unit]] = _by_risc("programs", Unit, "o")
SCRIPTS: Kind[Mapping[str, Any]] = Kind("scripts", lambda s: Item(s, {}), lambda i: dict(i.record))
FIRMWARE: Kind[Mapping[str, Linked]] = _by_risc("firmware", Linked, "elf")
VARIANTS: Kind[Binaries] = Kind(
    "variants",
    lambda new: _to_item(new.riscs, "elf", **new.summary),
    lambda item: Binaries(item.record["inputs"], _from_item(Linked, "elf", item)),
    in_memory=False,
)
