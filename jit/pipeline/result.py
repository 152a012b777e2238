"""What a build gives: the typed form of `ttc build --json`."""

from collections.abc import Mapping
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, ExitStatus, Span
from ttc.ir.interface import Constant, Interface, Shrinkable
from ttc.link.limits.model import Limit, tightest
from ttc.options.labels import label
from ttc.options.model import Options
from ttc.pipeline.source import Target


class Image(NamedTuple):
    """One RISC's ELF. The sizes are in bytes."""

    binary: bytes
    text: int
    data: int
    stack: int
    """The most that the RISC can use, firmware's frames included. 0 for firmware alone."""
    elf: str | None = None
    """Where `binary` is on disk, if it is."""
    firmware_elf: str | None = None

    def __repr__(self) -> str:
        return f"Image(text={self.text}, data={self.data}, stack={self.stack}, elf={self.elf!r})"


class ZonePrice(NamedTuple):
    name: str
    core: str
    on: bool
    bytes: int
    """What the zone adds to the RISC's text when it is on."""


class Fix(NamedTuple):
    """Arguments that were tried, and made an overflowing variant fit with `free` bytes to spare."""

    summary: str
    args: tuple[str, ...]
    free: int


class Variant(NamedTuple):
    """One kernel, built for one chip with one set of constants."""

    kernel: str
    arch: str
    consts: Mapping[str, Constant]
    key: str
    cached: bool
    target: Target
    options: Options
    """With `target`, these build exactly this variant again."""
    interface: Interface
    shrinkable: tuple[Shrinkable, ...]
    cores: Mapping[str, Image]
    firmware: Mapping[str, Image]
    limits: tuple[Limit, ...]
    zones: tuple[ZonePrice, ...]
    sources: Mapping[str, str]
    """The user's files: from their names in the ELFs to their paths."""
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()
    """What `--fit` did."""
    fixable_alone: bool = False
    """It has fixes, but none with which the rest of its command would succeed too."""

    def __repr__(self) -> str:
        return f"<ttc variant {self.label} for {self.arch}, {'fits' if self.ok else 'overflows'}>"

    @property
    def runtime(self) -> str:
        return self.options.runtime

    @property
    def overflows(self) -> tuple[Limit, ...]:
        return tuple(limit for limit in self.limits if limit.used > limit.limit)

    @property
    def ok(self) -> bool:
        return not self.overflows

    @property
    def tightest(self) -> Limit:
        return tightest(self.limits)

    @property
    def label(self) -> str:
        return label(self.kernel, self.consts)

    def overflow_diagnostics(self) -> list[Diagnostic]:
        """An error for each limit that it is over."""
        return [
            Diagnostic(
                "E0610",
                f"{self.label} is {over.used - over.limit:,} bytes over `{over.name}` "
                f"on {self.options.host}: it uses {over.used:,} of {over.limit:,}",
                Span(self.target.path, self.interface.line),
            )
            for over in self.overflows
        ]

    def to_json(self) -> dict[str, object]:
        """An element of the `variants` of `ttc build --json`."""
        fields = ("elf", "firmware_elf", "text", "data", "stack")
        return {
            "kernel": self.kernel,
            "file": self.target.path,
            "arch": self.arch,
            "runtime": self.runtime,
            "consts": dict(self.consts),
            "key": self.key,
            "cached": self.cached,
            "ok": self.ok,
            "cores": {
                risc: {field: getattr(image, field) for field in fields}
                for risc, image in self.cores.items()
            },
            "limits": [{"name": x.name, "used": x.used, "limit": x.limit} for x in self.limits],
            "zones": [zone._asdict() for zone in self.zones],
            "buffers": [
                {"name": x.name, "kind": x.kind, "address": x.address, "bytes": x.size}
                for x in self.interface.buffers
            ],
            "fixes": [fix._asdict() | {"args": list(fix.args)} for fix in self.fixes],
            "notes": list(self.notes),
        }


class Result(NamedTuple):
    variants: tuple[Variant, ...]
    problems: tuple[Diagnostic, ...] = ()
    """Errors that kept something from being built, and warnings."""
    failure: ExitStatus = ExitStatus.OK
    """The exit status that those errors call for."""

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The problems, and an error for each limit that a variant is over."""
        return self.problems + tuple(d for v in self.variants for d in v.overflow_diagnostics())

    @property
    def status(self) -> ExitStatus:
        fits = all(variant.ok for variant in self.variants)
        return max(self.failure, ExitStatus.OK if fits else ExitStatus.OVER_LIMIT)

    @property
    def ok(self) -> bool:
        return self.status == ExitStatus.OK

    def to_json(self) -> dict[str, object]:
        """What `ttc build --json` prints."""
        return {
            "schema": 1,
            "ok": self.ok,
            "diagnostics": [diagnostic.as_json() for diagnostic in self.diagnostics],
            "variants": [variant.to_json() for variant in self.variants],
        }
