"""The overflow report: which limit, by how much, why, and what to do. One screen for a kernel."""

import copy
import io
import shlex
import textwrap
from collections.abc import Callable, Sequence

from ttc.cli.terminal import Terminal, counted, plain
from ttc.link.limits.model import Limit
from ttc.options.compiling import REPEATED_CODE
from ttc.pipeline.fixes.search import (
    INSTRUMENTS,
    MAX_OFFERED,
    excess,
    is_beyond_code,
    possible_steps,
)
from ttc.pipeline.overflow import Explanation, Weight, advice, explain, is_firmwares, limit_named
from ttc.pipeline.result import Variant
from ttc.size.read.files import line_text, read_source, source_lines

SCREEN = 24  # lines. The list of what is heaviest gets those that the other parts leave.
_FEWEST_WEIGHTS, _MOST_WEIGHTS = 3, 8
_MAX_LIMITS, _MAX_GROWTH, _MAX_NAMES = 3, 2, 5
_TITLES = {
    "text": "heaviest lines",
    "program": "heaviest lines, over a worker's five RISCs",
    "data": "largest variables",
    "stack": "deepest chain of calls, with each frame",
    "firmware": "heaviest functions of the firmware",
    "l1": "largest buffers",
}
_TAKERS = {"asserts": "asserts and checks", "prints": "prints"}
_FIXES_HEIGHT = 3 + MAX_OFFERED  # at most


def report(
    terminal: Terminal,
    variants: Sequence[Variant],
    find_fixes: Callable[[], Sequence[Variant]] | None = None,
) -> None:
    """For each kernel of a command that overflows, a report on its worst variant.

    `find_fixes` gives the variants with their fixes. It is slow, so the rest is shown before it.
    """
    fixed = None if find_fixes else variants
    for target in dict.fromkeys(variant.target for variant in variants if not variant.ok):
        family = [variant for variant in variants if variant.target == target]
        over = [variant for variant in family if not variant.ok]
        worst = max(over, key=excess)
        limit, *others = _worst_limits(worst)
        explanation = explain(worst, limit, family)

        top, middle, bottom = (_Part(terminal, worst) for _ in range(3))
        top.limits(limit, others, [variant for variant in over if variant is not worst])
        bottom.instruments(explanation)
        bottom.growth(explanation)
        above = len(variants) + 3 if len(variants) > 1 else 0  # the table of the variants
        room = SCREEN - above - top.height - bottom.height - _FIXES_HEIGHT - 2
        middle.heaviest(explanation, room)
        terminal.stream.write("\n" * bool(above) + top.text + middle.text + bottom.text)
        terminal.stream.flush()

        fixed = fixed or (find_fixes() if find_fixes else ())
        last = _Part(terminal, fixed[variants.index(worst)])
        last.fixes(explanation)
        terminal.stream.write(last.text)


def _worst_limits(variant: Variant) -> list[Limit]:
    """What no fix can help comes first, then whatever is over by most."""
    return sorted(variant.overflows, key=lambda limit: (not is_beyond_code(limit), limit.free))


def _kind(limit: Limit) -> str:
    return "arguments" if limit.part == "program" and not limit.code_of else limit.part


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more


class _Part:
    """Some lines of a report, held back so that they can be counted."""

    def __init__(self, terminal: Terminal, variant: Variant) -> None:
        self.variant = variant
        self.terminal = copy.copy(terminal)
        self.terminal.stream = self.buffer = io.StringIO()

    @property
    def text(self) -> str:
        return self.buffer.getvalue()

    @property
    def height(self) -> int:
        return self.text.count("\n")

    def limits(self, limit: Limit, others: Sequence[Limit], also_over: Sequence[Variant]) -> None:
        variant, terminal = self.variant, self.terminal
        culprit = "the firmware" if is_beyond_code(limit) and is_firmwares(limit) else variant.label
        amount = counted(-limit.free, "byte")
        text = f"{culprit} is {amount} over {limit.name} on {variant.options.host}"
        terminal.print(f"{terminal.paint('error[E0610]', 'red')}: {terminal.paint(text, 'bold')}")
        for each in (limit, *others)[:_MAX_LIMITS]:
            terms = " + ".join(f"{label} {size:,}" for label, size in each.terms)
            is_a_sum = len(each.terms) > 1 and _kind(each) in ("text", "program")
            over = f", {-each.free:,} over" * (each is not limit)
            self.say(
                f"{each.name} uses {each.used:,} of {each.limit:,}{over}{f': {terms}' * is_a_sum}"
            )
        if unlisted := others[_MAX_LIMITS - 1 :]:
            self.say(f"limits also over: {_some([each.name for each in unlisted])}")
        if also_over:
            self.say(f"variants also over: {_some([each.label for each in also_over])}")

    def heaviest(self, explanation: Explanation, room: int) -> None:
        kind, weights = _kind(explanation.limit), list(explanation.weights)
        if not weights:
            return
        title = _TITLES[kind]
        if kind == "stack":
            room = max(room, _MOST_WEIGHTS)
            if len(weights) > room:
                rest = weights[room - 1 :]
                weights[room - 1 :] = [Weight(f"{len(rest)} more", sum(w.bytes for w in rest))]
        elif len(weights) > (room := max(_FEWEST_WEIGHTS, min(room, _MOST_WEIGHTS))):
            title, weights = f"{title} ({room} of {len(weights)})", weights[:room]
        self.heading(title)
        self.table(weights, "")

    def instruments(self, explanation: Explanation) -> None:
        if explanation.zones:
            total = sum(explanation.zones.values())
            prices = _some([f"{name} {price:,}" for name, price in explanation.zones.items()])
            self.say(f"zones add {total:,} bytes: {prices}")
        takers = [
            f"{_TAKERS[kind]} take {n:,} bytes" for kind, n in explanation.instruments.items()
        ]
        if takers:
            self.say("; ".join(takers))

    def growth(self, explanation: Explanation) -> None:
        limit, nearest = explanation.limit, explanation.nearest
        if nearest:
            grown = limit.used - limit_named(nearest, limit.name).used
            self.heading(f"{grown:+,} bytes against {nearest.label}, which fits")
            self.table(explanation.growth[:_MAX_GROWTH], "+")

    def fixes(self, explanation: Explanation) -> None:
        terminal, fixes = self.terminal, self.variant.fixes
        if self.variant.fixable_alone:
            self.heading("it has fixes, but none with which this whole command would succeed")
            self.say("help: build this variant alone to see them")
            return
        if not fixes:
            self.heading(f"no fix found{self.what_was_tried()}")
            if unsafe := self.variant.unsafe_fixes:
                self.say(f"not used, since it could change a result: {_some(unsafe)}")
            self.say(f"help: {advice(self.variant, explanation.limit, explanation.weights)}")
            return
        first = fixes[0].args[0]
        if first == "-D":
            self.heading("no one fix serves the sweep; for this variant, built and measured:")
        else:
            fit = "" if first.startswith("--no-") else ", or --fit"
            self.heading(f"fixes, each built and measured: append one{fit}")
        words = [terminal.paint(shlex.join(fix.args), "cyan") for fix in fixes]
        rows = [(f"{fix.free:7,} free", text) for fix, text in zip(fixes, words, strict=True)]
        terminal.table((), rows, right={0}, indent="  ")
        if self.variant.search_ran_out:
            self.say("the search used up its budget, so there may be others")

    def what_was_tried(self) -> str:
        if any(map(is_beyond_code, self.variant.overflows)):
            return ""
        if self.variant.search_ran_out:
            return " before the search used up its budget"
        unsafe = self.variant.unsafe_fixes
        steps = [step for step in possible_steps(self.variant) if str(step) not in unsafe]
        options = [step.option for step in steps if step.operand != REPEATED_CODE]
        tried = ["dropping every zone"] if any(zone.on for zone in self.variant.zones) else []
        for option, verb, noun in (("roll", "rolling", "loop"), ("outline", "outlining", "helper")):
            tried += [f"{verb} {counted(options.count(option), noun)}"] if option in options else []
        tried += ["outlining repeated code"] if len(options) < len(steps) else []
        if not self.variant.options.fit:
            tried += [f"--no-{name}" for name in INSTRUMENTS if getattr(self.variant.options, name)]
        listed = " and ".join(filter(None, [", ".join(tried[:-1]), *tried[-1:]]))
        return f", even by {listed}" if tried else ""

    def wrapped(self, text: str) -> list[str]:
        wrapper = textwrap.TextWrapper(self.terminal.width, "  ", "    ", break_on_hyphens=False)
        return wrapper.wrap(plain(text))

    def say(self, text: str) -> None:
        self.terminal.print("\n".join(self.wrapped(text)))

    def heading(self, text: str) -> None:
        lines = [self.terminal.paint(line, "bold") for line in self.wrapped(text)]
        self.terminal.print("\n".join(["", *lines]))

    def table(self, weights: Sequence[Weight], sign: str) -> None:
        labels = [w.label + f" ({w.copies:,} copies)" * (w.copies > 1) for w in weights]
        room = self.terminal.width - max(map(len, labels), default=0) - 15
        rows = [
            (f"{weight.bytes:{sign}7,}", label, self.excerpt(weight, room))
            for weight, label in zip(weights, labels, strict=True)
        ]
        self.terminal.table((), rows, right={0}, indent="  ")

    def excerpt(self, weight: Weight, room: int) -> str:
        path = self.variant.sources.get(weight.file)
        text = line_text(source_lines(read_source, path), weight.line) if path else ""
        if weight.line and f":{weight.line}" not in weight.label:
            text = f"{weight.file}:{weight.line}  {text}"
        if weight.callers and not text:
            text = f"from {', '.join(weight.callers)}"
        if len(text) > room:
            text = f"{text[: room - 3]}..." if room > 10 else ""
        return self.terminal.paint(text, "dim")
