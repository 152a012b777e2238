"""The overflow report: which limit, by how much, why, and what to do. One screen for a kernel."""

import shlex
import textwrap
from collections.abc import Sequence

from ttc.cli.terminal import Terminal, counted, plain
from ttc.pipeline.fixes import is_beyond_code, possible_steps
from ttc.pipeline.overflow import Explanation, Weight, explain, limit_named
from ttc.pipeline.result import Variant
from ttc.size.files import line_text, read_source, source_lines
from ttc.size.limits import Limit

_MAX_LIMITS, _MAX_WEIGHTS, _MAX_FRAMES, _MAX_GROWTH, _MAX_NAMES = 3, 4, 10, 2, 5
_TITLES = {
    "text": "heaviest lines",
    "program": "heaviest lines, over all five cores",
    "data": "largest variables",
    "stack": "deepest chain of calls, with each frame",
    "firmware": "heaviest functions of the firmware",
    "l1": "largest buffers",
}
_ADVICE = {
    "text": "shorten the heaviest lines, or split the kernel",
    "program": "shorten the heaviest lines, or split the kernel",
    "data": "make an array smaller, or keep it in L1",
    "stack": "shorten the chain of calls, or keep fewer values alive across them",
    "firmware": "the firmware is over, not the kernel: raise the limit",
    "l1": "make a buffer shallower or its blocks smaller",
}


def report(terminal: Terminal, variants: Sequence[Variant]) -> None:
    """For each kernel of a command that overflows, a report on its worst variant."""
    for target in dict.fromkeys(variant.target for variant in variants if not variant.ok):
        family = [variant for variant in variants if variant.target == target]
        over = [variant for variant in family if not variant.ok]
        worst = min(over, key=lambda variant: _worst_limits(variant)[0].free)
        if len(variants) > 1:
            terminal.print()
        _Report(terminal, worst).show(family, [v for v in over if v is not worst])


def _worst_limits(variant: Variant) -> list[Limit]:
    """What no fix can help comes first, then whatever is over by most."""
    return sorted(variant.overflows, key=lambda limit: (not is_beyond_code(limit), limit.free))


def _kind(limit: Limit) -> str:
    return limit.name.rpartition(".")[2]


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMES} more" if len(names) > _MAX_NAMES else ""
    return ", ".join(names[:_MAX_NAMES]) + more


class _Report:
    def __init__(self, terminal: Terminal, variant: Variant) -> None:
        self.terminal, self.variant = terminal, variant

    def show(self, family: Sequence[Variant], also_over: Sequence[Variant]) -> None:
        limit, *others = _worst_limits(self.variant)
        explanation = explain(self.variant, limit, family)
        self.headline(limit)
        self.limits(limit, others)
        if also_over:
            self.say(f"variants also over: {_some([variant.label for variant in also_over])}")
        most = _MAX_FRAMES if _kind(limit) == "stack" else _MAX_WEIGHTS
        self.weights(_TITLES[_kind(limit)], explanation.weights, most, "")
        self.zones(explanation)
        if nearest := explanation.nearest:
            grown = limit.used - limit_named(nearest, limit.name).used
            title = f"{grown:+,} bytes against {nearest.label}, which fits"
            self.weights(title, explanation.growth, _MAX_GROWTH, "+")
        self.fixes(limit)

    def say(self, text: str) -> None:
        wrapper = textwrap.TextWrapper(self.terminal.width, "  ", "    ", break_on_hyphens=False)
        self.terminal.print(wrapper.fill(plain(text)))

    def heading(self, text: str) -> None:
        self.terminal.print(f"  {self.terminal.paint(text, 'bold')}")

    def headline(self, limit: Limit) -> None:
        variant, paint = self.variant, self.terminal.paint
        culprit = "the firmware" if _kind(limit) == "firmware" else variant.label
        text = f"{culprit} is {counted(-limit.free, 'byte')} over {limit.name} on {variant.arch}"
        self.terminal.print(f"{paint('error[E0610]', 'red')}: {paint(text, 'bold')}")

    def limits(self, limit: Limit, others: Sequence[Limit]) -> None:
        rows = [
            (
                x.name,
                x.used,
                f"of {x.limit:,}",
                self.terminal.bar(x.used, x.limit, 10),
                -x.free,
                "over",
            )
            for x in (limit, *others)[:_MAX_LIMITS]
        ]
        self.terminal.table((), rows, indent="  ")
        if unlisted := others[_MAX_LIMITS - 1 :]:
            self.say(f"also over: {_some([x.name for x in unlisted])}")
        for shown in (limit, *others):
            if shown.name == "program" or (shown is limit and _kind(limit) == "text"):
                terms = " + ".join(f"{label} {size:,}" for label, size in shown.terms)
                if len(shown.terms) > 1:
                    self.say(f"{shown.name} = {terms}")

    def weights(self, title: str, weights: Sequence[Weight], most: int, sign: str) -> None:
        self.terminal.print()
        self.heading(title)
        shown = list(weights)
        if len(shown) > most:
            rest = shown[most - 1 :] if not sign else []
            summary = Weight(f"{len(rest)} more", sum(weight.bytes for weight in rest))
            shown = [*shown[: most - 1], summary] if rest else shown[:most]
        labels = [w.label + (f" ({w.copies} copies)" if w.copies > 1 else "") for w in shown]
        room = self.terminal.width - max(map(len, labels), default=0) - 17
        rows = [
            (f"{weight.bytes:{sign},}".rjust(7), label, self.excerpt(weight, room))
            for weight, label in zip(shown, labels, strict=True)
        ]
        self.terminal.table((), rows, right={0}, indent="  ")

    def excerpt(self, weight: Weight, room: int) -> str:
        path = self.variant.sources.get(weight.file)
        text = line_text(source_lines(read_source, path), weight.line) if path else ""
        if weight.line and f":{weight.line}" not in weight.label:
            text = f"{weight.file}:{weight.line}  {text}"
        return self.clipped(text, room)

    def zones(self, explanation: Explanation) -> None:
        if not explanation.zones:
            return
        total = sum(explanation.zones.values())
        prices = _some([f"{name} {price:,}" for name, price in explanation.zones.items()])
        self.terminal.print()
        self.say(f"zones add {total:,} bytes: {prices}")

    def fixes(self, limit: Limit) -> None:
        terminal, variant = self.terminal, self.variant
        terminal.print()
        if not variant.fixes:
            self.heading(f"no fix found{self.what_was_tried()}")
            self.say(f"help: {_ADVICE[_kind(limit)]}")
            return
        self.heading("fixes, each built and measured: append one, or --fit")
        widest = max(len(shlex.join(fix.args)) for fix in variant.fixes)
        rows = []
        for summary, arguments, free in variant.fixes:
            words = terminal.paint(shlex.join(arguments), "cyan")
            remark = self.clipped(summary, terminal.width - widest - 18)
            rows.append((f"{free:,} free".rjust(12), words, remark))
        terminal.table((), rows, right={0}, indent="  ")

    def clipped(self, text: str, room: int) -> str:
        text = text if len(text) <= room else f"{text[: room - 3]}..." if room > 10 else ""
        return self.terminal.paint(text, "dim")

    def what_was_tried(self) -> str:
        if any(map(is_beyond_code, self.variant.overflows)):
            return ""
        options = [step.option for step in possible_steps(self.variant)]
        tried = [
            *["dropping every zone"] * any(zone.on for zone in self.variant.zones),
            *[f"rolling {counted(options.count('roll'), 'loop')}"] * ("roll" in options),
            *[f"outlining {counted(options.count('outline'), 'helper')}"] * ("outline" in options),
        ]
        if not tried:
            return ": there is no zone to drop, loop to roll or helper to outline"
        return f" by {' or '.join(tried)}"
