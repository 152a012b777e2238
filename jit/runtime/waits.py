"""What a stuck RISC waits for, in the kernel's own names, and who should have supplied it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ttc.abi.model import COUNTER_MASK, THREAD_OF_RISC
from ttc.abi.native import ethernet, mailbox
from ttc.chips.chip import ETHERNET_RISCS
from ttc.chips.inspection import DST_ORDER, Polled, Wait
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Span
from ttc.ir.interface import Buffer
from ttc.observe.polled import Awaited, awaited
from ttc.runtime.backend import Backend
from ttc.runtime.faults import Running, Tracer

# For each thing that can be awaited: the role of whoever supplies it, and what that does.
_SUPPLY = {
    "tiles": ("producer", "pushes to"),
    "room": ("consumer", "pops"),
    "semaphore": ("signaller", "signals"),
    "credit": ("consumer", "takes blocks from"),
    "block": ("producer", "sends blocks to"),
}


class Supplier(NamedTuple):
    """A thread that could end a wait."""

    thread: str
    span: Span
    act: str  # such as "pushes to `cb`"


class Waiting(NamedTuple):
    """One thread's wait."""

    thread: str
    span: Span
    waits: str  # such as "waits for 4 tiles in `cb`"
    kind: str = ""  # that of an `Awaited`, or "handshake"
    counts: str = ""
    suppliers: tuple[Supplier, ...] = ()
    lack: str = ""  # what to say if there are no suppliers
    remote: bool = False  # a supplier may be on another core
    help: str | None = None

    def sentence(self, running: Running) -> str:
        """With the thread's name and the counts."""
        counts = f" ({self.counts})" if self.counts else ""
        return f"{running.thread_name(self.thread)} {self.waits}{counts}"


class ChipReader:
    """Reads one chip's part in a launch that does not end."""

    def __init__(self, running: Running, backend: Backend) -> None:
        self.running, self.backend, self.tracer = running, backend, Tracer(running)

    def word(self, node: Coordinate, address: int) -> int:
        """From L1, or a register."""
        return int.from_bytes(self.backend.read(node, address, 4), "little")

    def busy_ethernet(self) -> dict[str, Coordinate]:
        """Those of its Ethernet cores that have not finished, by RISC."""
        cores = self.running.ethernet.items()
        return {risc: node for risc, node in cores if self.word(node, ethernet.RUN) != mailbox.IDLE}

    def waiting(self, waits: Iterable[Wait]) -> dict[Coordinate, list[Waiting]]:
        """By node. While one TRISC polls, the stalls of the other two follow, and are left out."""
        by_node = defaultdict[Coordinate, list[Wait]](list)
        for wait in waits:
            risc = self.running.risc_at(wait.at.node, wait.at.risc)
            by_node[wait.at.node].append(wait._replace(at=wait.at._replace(risc=risc)))
        found = {}
        for node in *self.running.cores(), *self.busy_ethernet().values():
            if own := by_node[node]:
                polling = {THREAD_OF_RISC[wait.at.risc] for wait in own if not wait.reason}
                shown = [w for w in own if not w.reason or THREAD_OF_RISC[w.at.risc] not in polling]
                found[node] = list(dict.fromkeys(map(self._meaning, shown)))
        return found

    def buffer_counts(self, node: Coordinate, buffer: Buffer) -> str:
        """Of a circular buffer."""
        pushed, popped = self._counters(node, buffer)
        held, pages = (pushed - popped) & COUNTER_MASK, buffer.facts["pages"]
        return f"`{buffer.name}` holds {held} of {pages} tiles: {pushed} pushed, {popped} popped"

    def channel_counts(self, risc: str, channel: Buffer) -> str:
        """Of a channel, as one of its two cores sees it."""
        node, counts = self.running.ethernet[risc], ethernet.counts_address(channel.number)
        blocks = _counted(self.word(node, counts + ethernet.BLOCKS), "block")
        if THREAD_OF_RISC[risc] == "receiver":
            return f"{blocks} taken from `{channel.name}`"
        credits = _counted(self.word(node, counts + ethernet.CREDITS), "credit")
        return f"{blocks} sent to `{channel.name}`, {credits} back"

    def _counters(self, node: Coordinate, buffer: Buffer) -> list[int]:
        return [self.word(node, each) for each in self.running.abi.buffer_counters(buffer.number)]

    def _meaning(self, wait: Wait) -> Waiting:
        (_, risc, stack), running = wait.at, self.running
        kernel, spans = running.variant.interface, self.tracer.spans(risc, stack)
        span = spans[0] if spans else running.span(kernel.file, kernel.line)
        found = Waiting(THREAD_OF_RISC[risc], span, "is in a loop that nothing can end")
        if wait.reason:
            computes = found.thread == "compute" and not running.variant.options.watcher
            help = DST_ORDER if computes else None
            return found._replace(waits=f"waits on {risc} for {wait.reason}", help=help)
        words = [*filter(None, [wait.polled]), *wait.others]
        for polled in words:
            if what := awaited(running.abi, kernel, risc, polled.address):
                return self._library_wait(found, wait, what, polled, has_returned=not spans)
            if risc in ETHERNET_RISCS and polled.address == ethernet.PEER_LAUNCH:
                return found._replace(waits=_HANDSHAKES[found.thread], kind="handshake")
        for address, value, wanted in words:
            if not (risc in ETHERNET_RISCS and address < ethernet.ARGUMENTS):  # not the firmware's
                waits = f"waits for the word at {address:#x} to {_goal(wanted)}"
                return found._replace(waits=waits, counts=f"it is {value}", remote=True)
        return found

    def _library_wait(
        self, found: Waiting, wait: Wait, what: Awaited, polled: Polled, has_returned: bool
    ) -> Waiting:
        (kind, buffer), (node, risc, _), span = what, wait.at, self.running.span
        role, verb = _SUPPLY[kind]
        name, act = f"`{buffer.name}`", f"{verb} `{buffer.name}`"
        suppliers = tuple(
            Supplier(thread, span(file, line), act)
            for claimed, (thread, file, line) in buffer.claims.items()
            if claimed.startswith(role)
        )
        found = found._replace(kind=kind, suppliers=suppliers, lack=f"no thread {act}")
        if kind == "semaphore":
            waits = f"waits for semaphore {name} to {_goal(polled.wanted)}"
            counts = f"{name} is {polled.value}"
            return found._replace(waits=waits, counts=counts, lack="", remote=True)
        if kind in ("tiles", "room"):
            waits = f"waits for {self._tiles_wanted(node, what, polled)} in {name}"
            return found._replace(waits=waits, counts=self.buffer_counts(node, buffer))
        found = found._replace(counts=self.channel_counts(risc, buffer), remote=True)
        if kind == "block":
            return found._replace(waits=f"waits for a block in {name}")
        if has_returned:
            waits = f"has returned, and waits for the last credits of {name}"
            return found._replace(waits=waits, span=span(*buffer.claims["producer"][1:]))
        return found._replace(waits=f"waits for a credit of {name}")

    def _tiles_wanted(self, node: Coordinate, what: Awaited, polled: Polled) -> str:
        pushed, popped = self._counters(node, what.buffer)
        held, amount = (pushed - popped) & COUNTER_MASK, "more tiles"
        if polled.wanted is not None:
            present = held if what.kind == "tiles" else int(str(what.buffer.facts["pages"])) - held
            amount = _counted(present + polled.wanted - polled.value, "tile")
        return amount if what.kind == "tiles" else f"room for {amount}"


_HANDSHAKES = {
    "sender": "waits for the next chip to start this launch",
    "receiver": "waits for the previous chip's sender to finish the launch before this one",
}


def _goal(wanted: int | None) -> str:
    return "change" if wanted is None else f"reach {wanted}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def name_all(noun: str, items: Sequence[object], most: int = 4) -> str:
    """Such as "core (0, 0)", or "chips 0, 1, 2, 3 and 4 more"."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return f"{noun}{'s' * (len(items) > 1)} {', '.join(map(str, items[:most]))}{more}"
