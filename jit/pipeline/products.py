"""What each stage makes, and the form in which the cache keeps it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ttc.cache.keys import Inputs
from ttc.cache.store import Item
from ttc.cache.tiers import Kind
from ttc.ir.interface import Constant, Definition, Interface, Shrinkable
from ttc.link.linked import Linked
from ttc.options.model import Options
from ttc.pipeline.source import Dependencies, Target
from ttc.support.records import revive

if TYPE_CHECKING:
    from ttc.codegen.unit import Compiled
    from ttc.link.unit import Unit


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
    """A variant's five linked binaries."""

    inputs: Inputs
    riscs: Mapping[str, Linked]
    summary: Mapping[str, object] = {}
    """A `cache.entries.Summary`. It is written with them, and a build never reads it back."""


def _candidates(folder: str, candidate: Any) -> Kind[Any]:
    """What one request may come to, each valid while its dependencies are unchanged."""
    return Kind(
        folder,
        lambda candidates: Item(candidates, {}),
        lambda item: tuple(revive(candidate, data) for data in item.record),
    )


def _linked_to_item(riscs: Mapping[str, Linked], **more: object) -> Item:
    described = {risc: linked.describe() for risc, linked in riscs.items()}
    files = {f"{risc}.elf": linked.elf for risc, linked in riscs.items()}
    return Item({**more, "linked": described}, files)


def _linked_from_item(item: Item) -> Mapping[str, Linked]:
    described = item.record["linked"].items()
    return {risc: Linked.restore(item.files[f"{risc}.elf"], data) for risc, data in described}


def _units_to_item(units: Mapping[str, "Unit"]) -> Item:
    tables = {risc: unit._replace(elf=None) for risc, unit in units.items()}  # type: ignore[arg-type]
    return Item(tables, {f"{risc}.o": unit.elf for risc, unit in units.items()})


def _units_from_item(item: Item) -> Mapping[str, "Unit"]:
    from ttc.link.unit import Unit

    return {
        risc: revive(Unit, tables)._replace(elf=item.files[f"{risc}.o"])
        for risc, tables in item.record.items()
    }


def _object_to_item(compiled: "Compiled") -> Item:
    return Item(compiled._replace(elf=None), {"code.o": compiled.elf})  # type: ignore[arg-type]


def _object_from_item(item: Item) -> "Compiled":
    from ttc.codegen.unit import Compiled

    return revive(Compiled, item.record)._replace(elf=item.files["code.o"])


PLANS: Kind[tuple[VariantList, ...]] = _candidates("plans", VariantList)
MANIFESTS: Kind[tuple[Manifest, ...]] = _candidates("recipes", Manifest)
OBJECTS: "Kind[Compiled]" = Kind("objects", _object_to_item, _object_from_item)
PROGRAMS: Kind[Mapping[str, "Unit"]] = Kind("programs", _units_to_item, _units_from_item)
SCRIPTS: Kind[Mapping[str, Any]] = Kind("scripts", lambda s: Item(s, {}), lambda i: dict(i.record))
FIRMWARE: Kind[Mapping[str, Linked]] = Kind("firmware", _linked_to_item, _linked_from_item)
VARIANTS: Kind[Binaries] = Kind(
    "variants",
    lambda new: _linked_to_item(new.riscs, **new.summary),
    lambda item: Binaries(item.record["inputs"], _linked_from_item(item)),
    in_memory=False,
)
