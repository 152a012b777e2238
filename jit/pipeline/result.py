"""What a build gives: the typed form of `ttc build --json`."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ttc.diagnostics import Diagnostic, ExitStatus, Span
from ttc.ir.interface import Constant, Interface, Shrinkable, SourceWarning
from ttc.link.limits.model import Limit, tightest
from ttc.link.linked import Wrapped
from ttc.options.labels import label
from ttc.options.model import Options
from ttc.pipeline.source import Target
from ttc.support.installation import installed_file

SCANT_BYTES = 32  # eight instructions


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
    wrapped: Wrapped | None = None

    @property
    def wrapper(self) -> int:
        """Under tt-metal, the part of `text` that is not the kernel's own."""
        return self.wrapped.size if self.wrapped else 0

    def __repr__(self) -> str:
        return f"Image(text={self.text}, data={self.data}, stack={self.stack}, elf={self.elf!r})"


class ZonePrice(NamedTuple):
    """One zone on one RISC."""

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
    """Empty under tt-metal, whose firmware is its own."""
    limits: tuple[Limit, ...]
    zones: tuple[ZonePrice, ...]
    sources: Mapping[str, str]
    """The user's files: from their names in the ELFs to their paths."""
    fixes: tuple[Fix, ...] = ()
    notes: tuple[str, ...] = ()
    """What `--fit` did."""
    fixable_alone: bool = False
    """It has fixes, but none with which the rest of its command would succeed too."""
    unsafe_fixes: tuple[str, ...] = ()
    """Arguments that are not offered, since they could change a result."""
    search_ran_out: bool = False
    """The search for fixes left some untried, which would have taken too long."""

    def __repr__(self) -> str:
        return f"<ttc variant {self.label} for {self.arch}, {'fits' if self.ok else 'overflows'}>"

    @property
    def runtime(self) -> str:
        """Either "native" or "metal"."""
        return self.options.runtime

    @property
    def overflows(self) -> tuple[Limit, ...]:
        """The limits that it exceeds."""
        return tuple(limit for limit in self.limits if limit.used > limit.limit)

    @property
    def ok(self) -> bool:
        """Whether it is within every limit."""
        return not self.overflows

    @property
    def tightest(self) -> Limit:
        """The limit that it comes closest to, or exceeds most."""
        return tightest(self.limits)

    @property
    def label(self) -> str:
        """The kernel's name with its constants."""
        return label(self.kernel, self.consts)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """Of code that is legal and almost surely wrong. They are the same on a cache hit."""
        return tuple(
            Diagnostic(x.code, x.message, self._span(x), x.help, severity="warning")
            for x in self.interface.warnings
        )

    def _span(self, warning: SourceWarning) -> Span:
        target, source = self.target, None
        path = installed_file(warning.file) or self.sources.get(warning.file, warning.file)
        if warning.file == target.name:
            path = target.path
            source = target.text and target.text.split("\n")[max(warning.line - 1, 0)]
        return Span(path, warning.line, warning.column, warning.width, source)

    def headroom_warnings(self) -> list[Diagnostic]:
        """A warning if it fits with so little to spare that the next edit will not."""
        full = [limit for limit in self.limits if limit.used and limit.free < SCANT_BYTES]
        if not (full and self.ok) or self.notes:  # --fit has said what it leaves
            return []
        limit = min(full, key=lambda limit: limit.free)
        whose = "the firmware" if limit.of_firmware else self.label
        message = (
            f"{whose} leaves only {limit.free} bytes of `{limit.name}` free "
            f"on {self.options.host}: it uses {limit.used:,} of {limit.limit:,}"
        )
        help = "a small edit, or a new ttc, may put it over; `ttc size` shows where the bytes go"
        span = Span(self.target.path, self.interface.line)
        return [Diagnostic("E0611", message, span, help, severity="warning")]

    def to_json(self) -> dict[str, object]:
        """An element of the `variants` of `ttc build --json`."""
        fields = ("elf", "firmware_elf", "text", "data", "stack", "wrapper")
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
                for x in (*self.interface.buffers, *self.interface.channels)
            ],
            "fixes": [fix._asdict() | {"args": list(fix.args)} for fix in self.fixes],
            "notes": list(self.notes),
        }


class Result(NamedTuple):
    """Every variant that was built, and what went wrong."""

    variants: tuple[Variant, ...]
    problems: tuple[Diagnostic, ...] = ()
    """Errors that kept something from being built, and warnings."""
    failure: ExitStatus = ExitStatus.OK
    """The exit status that those errors call for."""

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The problems, and an error for each limit that a variant is over."""
        if all(variant.ok for variant in self.variants):
            return self.problems
        from ttc.pipeline.overflow import diagnostics

        return (*self.problems, *diagnostics(self.variants))

    @property
    def status(self) -> ExitStatus:
        """The exit status that `ttc build` would give."""
        fits = all(variant.ok for variant in self.variants)
        return max(self.failure, ExitStatus.OK if fits else ExitStatus.OVER_LIMIT)

    @property
    def ok(self) -> bool:
        """Whether everything was built, and fits."""
        return self.status == ExitStatus.OK

    def to_json(self) -> dict[str, object]:
        """What `ttc build --json` prints."""
        return {
            "schema": 1,
            "ok": self.ok,
            "diagnostics": [diagnostic.as_json() for diagnostic in self.diagnostics],
            "variants": [variant.to_json() for variant in self.variants],
        }


def once_each(warnings: Iterable[Diagnostic]) -> list[Diagnostic]:
    """One warning of each kind for a location, however many variants have it."""
    first: dict[tuple[str, Span | None], Diagnostic] = {}
    for warning in warnings:
        first.setdefault((warning.code, warning.span), warning)
    return list(first.values())
