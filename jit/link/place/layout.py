"""Runs a linker script: gives every section and symbol its address, by GNU ld's rules."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from ttc.diagnostics import Error, suggest
from ttc.link.elf import MAX_IMAGE, SHF_ALLOC, SHF_EXECINSTR, SHF_WRITE, align
from ttc.link.place.expressions import Evaluator
from ttc.link.place.matching import Assignment
from ttc.link.place.placement import Output, Placement, Region
from ttc.link.script.model import DISCARD, Expression, Node, Options, Script, script_error
from ttc.link.sections import Section

_MAX_RUNS = 8
_ATTRIBUTES = {"w": SHF_WRITE, "x": SHF_EXECINSTR, "a": SHF_ALLOC, "i": SHF_ALLOC, "l": SHF_ALLOC}


def lay_out(
    script: Script, sections: Sequence[Section], assignment: Assignment, defined: Mapping[str, int]
) -> Placement:
    """Runs the script once, or until it settles if it uses values before it sets them."""
    previous = None
    for _ in range(_MAX_RUNS):
        run = _Run(script, sections, assignment, defined, previous)
        placement = run.place()
        if not run.evaluator.looked_ahead or placement == previous:
            if run.complaint:
                raise run.complaint
            return placement
        previous = placement
    hint = "look for a symbol or a section whose address depends on itself"
    raise script_error(script, 0, "E0403", "the script's addresses never settle", hint)


def check_overlaps(script: Script, placement: Placement) -> None:
    """Refuse output sections that lie on one another."""
    outputs = [output for output in placement.outputs.values() if output.size]
    running = [(output.address, output) for output in outputs]
    loaded = [(output.load_address, output) for output in outputs if output.has_bytes]
    for starts in (running, loaded):
        for (start, first), (later, second) in pairwise(sorted(starts, key=lambda row: row[0])):
            if later < start + first.size:
                message = f"{second.name} at {later:#x} overlaps {first.name} at {start:#x}"
                raise script_error(script, second.line, "E0406", message)


class _Run:
    """One walk through the statements. A complaint waits, since only the last walk's counts."""

    def __init__(
        self,
        script: Script,
        sections: Sequence[Section],
        assignment: Assignment,
        defined: Mapping[str, int],
        previous: Placement | None,
    ) -> None:
        self.script, self.sections, self.inputs = script, sections, assignment.inputs
        self.now = Placement({}, {}, {}, dict(defined), {})
        self.in_objects = {
            symbol.name
            for index in assignment.neighbourhood
            for symbol in sections[index].symbols
            if symbol.exported
        }
        self.evaluator = Evaluator(script, self.now, previous, self.in_objects)
        self.last_in: dict[str | None, Output] = {}  # by region, of those that are not empty
        self.complaint: Error | None = None

    def place(self) -> Placement:
        for number, node in enumerate(self.script["statements"]):
            self.evaluator.line = node[1]
            if node[0] == "region":
                self._declare(*node[2:])
            elif node[0] != "output":
                self._statement(node)
            elif node[2] != DISCARD and node[3].get("type") != "INFO":
                self._output(number, *node[1:])
        self.evaluator.line = 0
        if sum(output.size for output in self.now.outputs.values() if output.has_bytes) > MAX_IMAGE:
            self._complain("E0403", f"the sections take more than {MAX_IMAGE >> 20} MiB")
        return self.now

    def _complain(self, code: str, message: str, help: str | None = None) -> None:
        if self.complaint is None:
            self.complaint = script_error(self.script, self.evaluator.line, code, message, help)

    def _declare(self, name: str, attributes: str, origin: Expression, length: Expression) -> None:
        if name in self.now.regions:
            self._complain("E0403", f"there are two memory regions named {name}")
        start, size = self.evaluator.absolute(origin), self.evaluator.absolute(length)
        self.now.regions[name] = Region(name, attributes, start, size, start)

    def _statement(self, node: Node) -> None:
        """An assignment or an ASSERT."""
        evaluator = self.evaluator
        if node[0] == "assert":
            if not evaluator.holds(node[2]):
                self._complain("E0405", node[3])
            return
        _, _, name, expression, only_if_undefined = node
        if only_if_undefined and (name in self.now.symbols or name in self.in_objects):
            return
        if name in self.in_objects:
            self._complain("E0410", f"`{name}` is defined twice, in an object and in the script")
        value, base = evaluator.assigned(expression)
        if name != ".":
            self.now.symbols[name], self.now.bases[name] = value, base
        elif evaluator.section is not None and value < evaluator.dot:
            self._complain("E0403", f"`.` cannot move back from {evaluator.dot:#x} to {value:#x}")
        else:
            evaluator.dot = value

    def _output(
        self, number: int, line: int, name: str, options: Options, body: list[Node]
    ) -> None:
        evaluator = self.evaluator
        inputs = [n for inner in range(len(body)) for n in self.inputs.get((number, inner), ())]
        members = [self.sections[index] for index in inputs]
        has_contents = bool(members) or any(node[0] == "data" for node in body)
        flags = SHF_ALLOC if has_contents else SHF_ALLOC | SHF_WRITE
        for member in members:
            flags |= member.flags
        asked = evaluator.absolute(options.get("alignment", 1)) or 1
        if asked & (asked - 1) or asked > MAX_IMAGE:
            self._complain("E0403", f"{name} cannot be aligned to {asked}", "use a power of two")
        alignment = max([asked, *(member.alignment for member in members)])

        dot_before = evaluator.dot
        region = self._region(name, options, flags, needed=has_contents)
        if "address" in options:
            start = align(evaluator.absolute(options["address"]), asked)
        else:
            start = align(self.now.regions[region].next if region else dot_before, alignment)
        load_address, load_region = self._load_address(options, start, region, asked, alignment)
        literals = self._fill(number, body, start)
        size = evaluator.dot - start
        has_bytes = bool(literals) or any(member.data is not None for member in members)
        has_bytes &= options.get("type") != "NOLOAD"

        evaluator.line = line
        if max(start, load_address) + size > 1 << 32:
            self._complain("E0403", f"{name} ends beyond the 32-bit address space")
        if name in self.now.outputs:
            self._complain("E0403", f"there are two output sections named {name}")
        output = self.now.outputs[name] = Output(
            *(name, line, start, load_address, size, alignment, flags, has_bytes),
            *(region, load_region, tuple(inputs), literals),
        )
        if size:
            self.last_in[region] = output
        elif not any(node[0] == "assign" and not node[4] for node in body):
            evaluator.dot = dot_before
            return
        self._take(region, start, size)
        if has_bytes and load_region != region:
            self._take(load_region, load_address, size)

    def _fill(self, number: int, body: list[Node], start: int) -> tuple[tuple[int, bytes], ...]:
        """Runs the statements between the braces. Returns the bytes that they spell out."""
        evaluator = self.evaluator
        evaluator.dot = evaluator.section = start
        literals = []
        for inner, node in enumerate(body):
            evaluator.line = node[1]
            if node[0] == "input":
                for index in self.inputs[number, inner]:
                    section = self.sections[index]
                    address = self.now.addresses[index] = align(evaluator.dot, section.alignment)
                    evaluator.dot = address + section.size
                    for symbol in section.symbols:
                        if symbol.exported:
                            self.now.symbols[symbol.name] = address + symbol.offset
                            self.now.bases[symbol.name] = start
            elif node[0] == "data":
                value = evaluator.absolute(node[3]).to_bytes(8, "little")[: node[2]]
                literals.append((evaluator.dot, value))
                evaluator.dot += node[2]
            else:
                self._statement(node)
        evaluator.section = None
        return tuple(literals)

    def _region(self, name: str, options: Options, flags: int, *, needed: bool) -> str | None:
        """The region that the script names, or else the first whose attributes suit."""
        regions = self.now.regions
        for named in (options.get("region"), options.get("load_region")):
            if named is not None and named not in regions:
                message, hint = f"there is no memory region `{named}`", suggest(named, regions)
                raise script_error(self.script, self.evaluator.line, "E0403", message, hint)
        if "region" in options or "address" in options:
            return options.get("region")
        if "load_region" in options or not regions or not needed:
            return options.get("load_region")
        for region in regions.values():
            wanted, _, unwanted = region.attributes.lower().partition("!")
            if _has_any(flags, wanted) and not _has_any(flags, unwanted):
                return region.name
        self._complain("E0403", f"no memory region takes {name}", "end it with `> REGION`")
        return None

    def _load_address(
        self, options: Options, start: int, region: str | None, asked: int, alignment: int
    ) -> tuple[int, str | None]:
        """Without AT, a section is loaded the way that the one before it in its region is."""
        load_region = options.get("load_region")
        if "load_address" in options:
            return self.evaluator.absolute(options["load_address"]), None
        if load_region is None and "address" not in options:
            before = self.last_in.get(region)
            if before and before.load_region is None:
                return (start + before.load_address - before.address) & 0xFFFFFFFF, None
            load_region = before.load_region if before else None
        if load_region is None:
            return start, None
        step = alignment if load_region == region else asked
        return align(self.now.regions[load_region].next, step), load_region

    def _take(self, name: str | None, start: int, size: int) -> None:
        if name is None:
            return
        region = self.now.regions[name]
        if start < region.start:
            self._complain("E0403", f"{start:#x} lies below region {name}, at {region.start:#x}")
        self.now.regions[name] = region._replace(next=start + size)


def _has_any(flags: int, attributes: str) -> bool:
    read_only = "r" in attributes and not flags & SHF_WRITE
    return read_only or any(flags & _ATTRIBUTES.get(letter, 0) for letter in attributes)
