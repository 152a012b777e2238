"""The gate's settings: `[tool.ttc.gate]` of pyproject.toml, or `[gate]` of ttc.toml."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple, NoReturn

import tomli

from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.gate.globs import matches
from ttc.gate.runs import Run, parse_run
from ttc.options.selector import Selector
from ttc.options.table import has_runtime, read_arch, read_limit, read_runtime
from ttc.pipeline.source import decode, read
from ttc.support.quantities import parse_bytes

FILES = {"ttc.toml": ("gate",), "pyproject.toml": ("tool", "ttc", "gate")}
SCHEMA = 1
_TABLE_WORDS = {"tool", "tools", "tensix", "ttc", "gate"}
_DEEPEST_STRAY = 4


class SettingsError(Error):
    """The settings cannot be used as they are written."""


class Amount(NamedTuple):
    """A number of bytes, or a percentage."""

    value: float
    percent: bool = False

    def of(self, whole: int) -> float:
        """As a plain number, where a percentage is of `whole`."""
        return whole * self.value / 100 if self.percent else self.value

    def __str__(self) -> str:
        return f"{self.value:g}%" if self.percent else f"{self.value:,} bytes"


class Policy(NamedTuple):
    """How one kernel is built and judged."""

    archs: tuple[str, ...] = ("wormhole",)
    profiles: tuple[Selector, ...] = (Selector("off"), Selector("all"))
    max_growth: Amount | None = None
    min_headroom: Amount | None = None
    limits: Mapping[str, int] = {}
    runtimes: tuple[str, ...] = ("native",)
    max_l1_growth: Amount | None = None
    min_l1_headroom: Amount | None = None
    max_slowdown: Amount | None = None
    run: Run | None = None

    @property
    def hosts(self) -> list[tuple[str, str]]:
        """Each chip with each runtime that it has."""
        return [pair for pair in product(self.archs, self.runtimes) if has_runtime(*pair)]

    def changed(self, fields: Mapping[str, Any]) -> "Policy":
        """Limits add to those already set. Every other field replaces."""
        return self._replace(**{**fields, "limits": {**self.limits, **fields.get("limits", {})}})


class Settings(NamedTuple):
    """The settings of one tree. `file` is where they were found."""

    file: str | None = None
    kernels: tuple[str, ...] | None = None
    """Globs from the root of the repository. None for every tracked file that holds a kernel."""
    policy: Policy = Policy()
    overrides: tuple[tuple[str, Mapping[str, Any]], ...] = ()

    def for_kernel(self, path: str, kernel: str) -> Policy:
        """The policy after each override that names the kernel, in their order."""
        policy = self.policy
        for pattern, fields in self.overrides:
            if names_kernel(pattern, path, kernel):
                policy = policy.changed(fields)
        return policy


def names_kernel(pattern: str, path: str, kernel: str) -> bool:
    """Whether a glob on FILE, on KERNEL or on FILE::KERNEL covers a kernel."""
    file, both, name = pattern.partition("::")
    if both:
        return matches(file, path) and matches(name, kernel)
    return matches(pattern, path) or matches(pattern, kernel)


def load(root: str) -> Settings:
    """The settings of the tree at `root`, or the defaults if it has none."""
    found = []
    for file in FILES:
        data = read(os.path.join(root, file))
        if data is None and os.path.lexists(os.path.join(root, file)):
            help = "it must be a readable file, or a link to one in the repository"
            raise SettingsError(Diagnostic("E0702", f"cannot read {file}", Span(file), help))
        if data is not None and (settings := parse(decode(data), file)):
            found.append(settings)
    if len(found) > 1:
        message = f"both {' and '.join(FILES)} have settings for the gate"
        raise SettingsError(Diagnostic("E0702", message, Span("ttc.toml"), "keep one of them"))
    return found[0] if found else Settings()


def parse(text: str, file: str) -> Settings | None:
    """The settings in the text of one of `FILES`, if it has any."""
    reader = _Reader(text, file)
    *outer, ours, last = ("", *FILES[file])
    table = reader.document()
    reader.refuse_strays(table)
    for key in filter(None, (*outer, ours)):
        table = reader.table(table.get(key, {}), key)
    reader.only(table, [last])
    return reader.settings(reader.table(table[last], last)) if last in table else None


class _Reader:
    """Turns TOML values into settings, and points each complaint at its line."""

    def __init__(self, text: str, file: str) -> None:
        self.text = text
        self.file = file
        table = re.search(rf"^[ \t]*\[{re.escape('.'.join(FILES[file]))}\b", text, re.M)
        self.position = table.start() if table else 0  # of the table being read
        self.fields: dict[str, Callable[[Any, str], object]] = {
            "archs": lambda value, key: self.strings(value, key, read_arch),
            "runtimes": lambda value, key: self.strings(value, key, read_runtime),
            "profiles": lambda value, key: self.strings(value, key, Selector),
            "max-growth": self.amount,
            "min-headroom": self.amount,
            "max-l1-growth": self.amount,
            "min-l1-headroom": self.amount,
            "max-slowdown": self.percentage,
            "limits": self.limits,
            "run": self.run,
        }

    def document(self) -> dict[str, Any]:
        try:
            return tomli.loads(self.text)
        except (ValueError, RecursionError) as error:
            cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
            at = re.search(r" \(at line (\d+), column (\d+)\)", cause)
            span = self.span(int(at[1]), int(at[2])) if at else Span(self.file)
            message = f"this is not valid TOML: {cause[: at.start() if at else 200]}"
            raise SettingsError(Diagnostic("E0702", message, span)) from None

    def refuse_strays(self, table: dict[str, Any], outer: tuple[str, ...] = ()) -> None:
        """Refuse a table that was meant for the gate, and would otherwise be ignored."""
        right = FILES[self.file]
        for key, inner in table.items():
            path = (*outer, key)
            words = set(re.findall("[a-z0-9]+", " ".join(path).lower()))
            if path == right or not (isinstance(inner, dict) and words and words <= _TABLE_WORDS):
                continue
            if len(path) < _DEEPEST_STRAY:
                self.refuse_strays(inner, path)
            has_our_keys = not {"kernels", "overrides", *self.fields}.isdisjoint(inner)
            is_ours = "ttc" in words or ("gate" in words and (has_our_keys or not inner))
            if is_ours and path != right[: len(path)]:
                message = f"the gate does not read `[{'.'.join(path)}]`"
                self.refuse(key, message, f"in {self.file}, its table is `[{'.'.join(right)}]`")

    def settings(self, table: dict[str, Any]) -> Settings:
        self.schema(table.get("schema", SCHEMA))
        if "run" in table:
            help = f'move it to [{".".join(FILES[self.file])}.overrides."FILE"]'
            self.refuse(
                "run", "`run` gives one kernel's arguments, so it goes in an override", help
            )
        self.only(
            table, ["schema", "kernels", *(x for x in self.fields if x != "run"), "overrides"]
        )
        kernels = self.strings(table["kernels"], "kernels", str) if "kernels" in table else None
        policy, overrides = Policy().changed(self.policy(table)), []
        for pattern, value in self.table(table.get("overrides", {}), "overrides").items():
            self.position = self.find(pattern) or self.position
            self.only(self.table(value, pattern), self.fields)
            overrides.append((pattern, self.policy(value)))
        return Settings(self.file, kernels, policy, tuple(overrides))

    def schema(self, value: Any) -> None:
        """Checked first: newer settings have keys that would otherwise read as mistakes."""
        if type(value) is not int or value < SCHEMA:
            self.refuse("schema", "`schema` is the version of these settings", f"write {SCHEMA}")
        if value > SCHEMA:
            message = f"these settings are for a newer ttc: this one reads schema {SCHEMA}"
            self.refuse("schema", message, "upgrade ttc")

    def policy(self, table: dict[str, Any]) -> dict[str, Any]:
        given = ((key, convert) for key, convert in self.fields.items() if key in table)
        return {key.replace("-", "_"): convert(table[key], key) for key, convert in given}

    def table(self, value: Any, key: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            self.refuse(key, f"`{key}` must be a table")
        return value

    def only(self, table: dict[str, Any], known: Iterable[str]) -> None:
        for key in table:
            if key not in known:
                help = suggest(key, known) or f"the settings here are {', '.join(known)}"
                self.refuse(key, f"there is no setting `{key}`", help)

    def strings(self, value: Any, key: str, read: Callable[[str], str]) -> tuple[str, ...]:
        items = [value] if isinstance(value, str) else value
        if not (isinstance(items, list) and items and all(isinstance(x, str) for x in items)):
            self.refuse(key, f"`{key}` must be a list of at least one string")
        return tuple(dict.fromkeys(self.checked(key, read, item.strip()) for item in items))

    def amount(self, value: Any, key: str) -> Amount:
        if isinstance(value, str) and value.strip().endswith("%"):
            return self.percentage(value, key)
        return Amount(self.size(value, key))

    def percentage(self, value: Any, key: str) -> Amount:
        """A bare number other than 0 is refused, since 0.5 could mean a half or half a percent."""
        is_zero = value == 0 and value is not False
        text = value.strip() if isinstance(value, str) else "0" * is_zero
        if not (match := re.fullmatch(r"([0-9]{1,9}(\.[0-9]{1,9})?)\s?%|0", text)):
            self.refuse(key, f"`{key}` is not a percentage", 'write it in quotes, as "2.5%"')
        return Amount(float(match[1] or 0), percent=True)

    def run(self, value: Any, key: str) -> Run:
        if not (isinstance(value, str | list) and all(isinstance(x, str) for x in value)):
            help = 'write it as ["--arg", "x=256x256", "--seed", "1"]'
            self.refuse(key, "`run` must be a list of strings", help)
        run: Run = self.checked(key, parse_run, value)
        return run

    def size(self, value: Any, key: str) -> int:
        if type(value) not in (int, str) or (type(value) is int and not 0 <= value < 1 << 40):
            help = 'write bytes as 256 or "17K"' + ', or a share as "5%"' * (key in self.fields)
            self.refuse(key, f"`{key}` must be a number of bytes", help)
        size: int = self.checked(key, parse_bytes, str(value), key)
        return size

    def limits(self, value: Any, key: str) -> dict[str, int]:
        """TOML reads an unquoted `trisc1.text = 17408` as a table within a table."""
        sizes = {}
        for name, inner in self.table(value, key).items():
            parts = inner.items() if isinstance(inner, dict) else [("", inner)]
            for part, size in parts:
                full = f"{name}.{part}" if part else name
                sizes[full] = self.size(size, full)
                self.checked(full, read_limit, full, sizes[full])
        return sizes

    def checked(self, key: str, check: Callable[..., Any], *arguments: object) -> Any:
        try:
            return check(*arguments)
        except Error as error:
            self.refuse(key, error.diagnostic.message, error.diagnostic.help)

    def refuse(self, key: str, message: str, help: str | None = None) -> NoReturn:
        found = self.find(key)
        line = 0 if found is None else self.text.count("\n", 0, found) + 1
        raise SettingsError(Diagnostic("E0702", message, self.span(line), help))

    def find(self, key: str) -> int | None:
        """tomli keeps no positions, so a key is looked for, from the table being read onward."""
        use = re.compile(rf"""(?<![\w-]){re.escape(key)}["']?[ \t]*[=\].]""")
        found = use.search(self.text, self.position) or use.search(self.text)
        return found.start() if found else None

    def span(self, line: int, column: int = 0) -> Span:
        lines = self.text.split("\n")
        return Span(self.file, line, column, 0, lines[line - 1] if 0 < line <= len(lines) else "")
