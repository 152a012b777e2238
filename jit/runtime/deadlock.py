"""Reports for a launch that does not end: who waits for what, and who should have supplied it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ttc.abi.model import COUNTER_MASK, THREAD_OF_RISC
from ttc.abi.native import mailbox
from ttc.chips.inspection import DST_ORDER, Polled, Wait
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label, Span
from ttc.ir.interface import Buffer
from ttc.link.reader import read_executable
from ttc.runtime.backend import Backend, Introspective
from ttc.runtime.faults import Running, Tracer

_CORES_NAMED = 4
_OTHER_STATES_SHOWN = 3
_VERBS = {"producer": "pushes to", "consumer": "pops", "signaller": "signals"}


class _Supplier(NamedTuple):
    thread: str
    span: Span
    act: str  # such as "pushes to `cb`"


class _Link(NamedTuple):
    """One thread's wait."""

    thread: str
    span: Span
    waits: str  # such as "waits for 4 tiles in `cb`"
    counts: str = ""
    suppliers: tuple[_Supplier, ...] = ()
    lack: str = ""  # what to say if there are no suppliers
    remote: bool = False  # a supplier may be on any core of the grid
    help: str | None = None


_States = dict[tuple[_Link, ...], list[Coordinate]]


def deadlock(waits: Iterable[Wait], running: Running, backend: Backend) -> Error:
    """The chain of waits on one core, from its cause on, and a line for cores in other states."""
    cores, reader = running.cores(), _WaitReader(running, backend)
    by_node = defaultdict[Coordinate, list[Wait]](list)
    for wait in waits:
        by_node[wait.at.node].append(wait)
    states: _States = defaultdict(list)
    for node, logical in cores.items():
        if node in by_node:
            states[_from_cause(reader.links(by_node[node]))].append(logical)
    kernel = running.variant.interface
    if not states:
        message = f"deadlock in `{kernel.name}`: its threads have ended, but the launch has not"
        help = "look for a store or a NoC write that reaches the firmware's part of L1"
        span = running.span(kernel.file, kernel.line)
        return Error(Diagnostic("E0904", message, span, help), ExitStatus.FAULT)

    # A wait that another core could end is less likely to be the cause than one that it could not.
    (links, where), *others = sorted(states.items(), key=lambda state: state[0][0].remote)
    cause, *effects = links
    related = [_supplier_label(each, links, states, running) for each in cause.suppliers]
    related += [Label(link.span, f"so {_sentence(link, running)}") for link in effects]
    notes = [cause.counts, "" if cause.suppliers else cause.lack, f"on {_name_cores(where)}"]
    for (first, *_), there in others[:_OTHER_STATES_SHOWN]:
        line = f"{first.span.file}:{first.span.line}"
        notes.append(f"on {_name_cores(there)}, at {line}, {_sentence(first, running)}")
    if rest := sum(len(there) for _, there in others[_OTHER_STATES_SHOWN:]):
        notes.append(f"{rest} more cores are stuck in other ways")
    message = f"deadlock in `{kernel.name}`: {running.thread_name(cause.thread)} {cause.waits}"
    details = cause.help, (*filter(None, notes),), (*related,)
    return Error(Diagnostic("E0904", message, cause.span, *details), ExitStatus.FAULT)


def stalled(running: Running, backend: Backend, unfinished: Sequence[Coordinate]) -> Diagnostic:
    """What any back end can tell of a launch that has run out of time."""
    kernel, related = running.variant.interface, []
    notes = [f"still running on {_name_cores(unfinished)}"] if unfinished else []
    for node in [node for node, core in running.cores().items() if core in unfinished][:1]:
        reports = backend.read(node, mailbox.REPORTS, mailbox.REPORTS_BYTES)
        states = {risc: mailbox.read_report(reports, risc) for risc in running.variant.cores}
        busy = {risc: report for risc, report in states.items() if report.status == mailbox.GO}
        notes.append(f"on the first of them, these have not finished: {', '.join(busy)}")
        related = list(_whereabouts(running, backend, node, busy))
        for buffer in kernel.buffers:
            if buffer.kind == "cb":
                notes.append(_counts(buffer, *_read_counters(running, backend, node, buffer)))
    if isinstance(backend, Introspective):
        help = "it is slow or loops for ever, but is not deadlocked; a longer `timeout` may do"
    else:
        help = "give it a longer `timeout`, or use the `sim` back end, which explains a deadlock"
    message = f"`{kernel.name}` did not finish in time"
    span = running.span(kernel.file, kernel.line)
    return Diagnostic("E0905", message, span, help, (*notes,), (*related,))


def _whereabouts(
    running: Running, backend: Backend, node: Coordinate, busy: Mapping[str, mailbox.Report]
) -> Iterator[Label]:
    """The line that each RISC is at, if the back end can see it; or else its last waypoint's."""
    positions = backend.positions() if isinstance(backend, Introspective) else ()
    stacks, tracer = {at.risc: at.stack for at in positions if at.node == node}, Tracer(running)
    for risc, report in busy.items():
        marks = read_executable(running.variant.cores[risc].binary).notes.marks
        last = next((mark for mark in marks if mark.address + 4 == report.waypoint), None)
        if risc in stacks and (spans := tracer.spans(risc, stacks[risc])):
            after = f", after waypoint {last.label}" if last else ""
            yield Label(spans[0], f"{risc} is here{after}")
        elif last:
            span = running.span(last.file, last.line)
            yield Label(span, f"{risc} last passed waypoint {last.label} here")


class _WaitReader:
    """Says what a wait means, in the kernel's own names."""

    def __init__(self, running: Running, backend: Backend) -> None:
        self._running, self._backend, self._tracer = running, backend, Tracer(running)
        self._polled: dict[int, tuple[Buffer, str]] = {}  # with the role of whoever changes it
        for buffer in running.variant.interface.buffers:
            if buffer.kind == "cb":
                pushed, popped = running.abi.buffer_counters(buffer.number)
                self._polled |= {pushed: (buffer, "producer"), popped: (buffer, "consumer")}
            elif buffer.kind == "semaphore":
                address = mailbox.SEMAPHORES + buffer.number * mailbox.SEMAPHORE_BYTES
                self._polled[address] = buffer, "signaller"

    def links(self, waits: Sequence[Wait]) -> list[_Link]:
        """While one TRISC polls, the stalls of the other two follow from that, and are left out."""
        polling = {THREAD_OF_RISC[wait.at.risc] for wait in waits if not wait.reason}
        shown = [w for w in waits if not w.reason or THREAD_OF_RISC[w.at.risc] not in polling]
        return list(dict.fromkeys(map(self._link, shown)))

    def _link(self, wait: Wait) -> _Link:
        (node, risc, stack), kernel = wait.at, self._running.variant.interface
        spans = self._tracer.spans(risc, stack) or [self._running.span(kernel.file, kernel.line)]
        link = _Link(THREAD_OF_RISC[risc], spans[0], "is in a loop that nothing can end")
        if wait.reason:
            computes = link.thread == "compute" and not self._running.variant.options.watcher
            help = DST_ORDER if computes else None
            return link._replace(waits=f"waits on {risc} for {wait.reason}", help=help)
        if wait.polled is None:
            return link
        address, value, wanted = wait.polled
        goal = "change" if wanted is None else f"reach {wanted}"
        if address not in self._polled:
            waits = f"waits for the word at {address:#x} to {goal}"
            return link._replace(waits=waits, counts=f"it is {value}", remote=True)
        buffer, role = self._polled[address]
        act = f"{_VERBS[role]} `{buffer.name}`"
        suppliers = tuple(
            _Supplier(thread, self._running.span(file, line), act)
            for claimed, (thread, file, line) in buffer.claims.items()
            if claimed.startswith(role)
        )
        link = link._replace(suppliers=suppliers, lack=f"no thread {act}")
        if buffer.kind == "cb":
            return self._buffer_link(link, node, buffer, wait.polled, role)
        waits = f"waits for semaphore `{buffer.name}` to {goal}"
        counts = f"`{buffer.name}` is {value}"
        return link._replace(waits=waits, counts=counts, lack="", remote=True)

    def _buffer_link(
        self, link: _Link, node: Coordinate, buffer: Buffer, polled: Polled, supplier: str
    ) -> _Link:
        pushed, popped = _read_counters(self._running, self._backend, node, buffer)
        held, amount = (pushed - popped) & COUNTER_MASK, "more tiles"
        if polled.wanted is not None:
            present = held if supplier == "producer" else int(str(buffer.facts["pages"])) - held
            amount = _tiles(present + polled.wanted - polled.value)
        room = "" if supplier == "producer" else "room for "
        waits = f"waits for {room}{amount} in `{buffer.name}`"
        return link._replace(waits=waits, counts=_counts(buffer, pushed, popped))


def _from_cause(links: Sequence[_Link]) -> tuple[_Link, ...]:
    """Each wait after those of the threads that it waits for. A cycle is cut anywhere."""
    ordered: list[_Link] = []
    while left := [link for link in links if link not in ordered]:
        waiting = {link.thread for link in left}
        free = [link for link in left if not waiting & {each.thread for each in link.suppliers}]
        ordered.append((free or [link for link in left if link.remote] or left)[0])
    return tuple(ordered)


def _supplier_label(
    supplier: _Supplier, links: Sequence[_Link], states: _States, running: Running
) -> Label:
    state = "is waiting itself" if supplier.thread in (x.thread for x in links) else "has finished"
    if links[0].remote and (total := len(running.cores())) > 1:
        stuck = [at for each, at in states.items() if supplier.thread in (x.thread for x in each)]
        waiting = sum(map(len, stuck))
        done = total - waiting
        state = f"is waiting on {waiting} of the {total} cores and has finished on {done}"
    thread = running.thread_name(supplier.thread)
    return Label(supplier.span, f"{thread} {supplier.act} here, but {state}")


def _sentence(link: _Link, running: Running) -> str:
    counts = f" ({link.counts})" if link.counts else ""
    return f"{running.thread_name(link.thread)} {link.waits}{counts}"


def _read_counters(
    running: Running, backend: Backend, node: Coordinate, buffer: Buffer
) -> list[int]:
    addresses = running.abi.buffer_counters(buffer.number)
    return [int.from_bytes(backend.read(node, address, 4), "little") for address in addresses]


def _counts(buffer: Buffer, pushed: int, popped: int) -> str:
    held, pages = (pushed - popped) & COUNTER_MASK, buffer.facts["pages"]
    return f"`{buffer.name}` holds {held} of {pages} tiles: {pushed} pushed, {popped} popped"


def _tiles(count: int) -> str:
    return "1 tile" if count == 1 else f"{count} tiles"


def _name_cores(cores: Sequence[Coordinate]) -> str:
    named = ", ".join(map(str, cores[:_CORES_NAMED]))
    more = f" and {len(cores) - _CORES_NAMED} more" if len(cores) > _CORES_NAMED else ""
    return f"core{'s' if len(cores) > 1 else ''} {named}{more}"
