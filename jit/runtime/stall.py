"""What any back end can tell of a launch that has run out of time, on each of its chips."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ttc.abi.model import THREAD_OF_RISC
from ttc.abi.native import mailbox
from ttc.chips.chip import TENSIX_RISCS
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Label
from ttc.link.reader import read_executable
from ttc.runtime.backend import Introspective, Unreachable
from ttc.runtime.waits import ChipReader, name_all


def stalled(chips: Sequence[ChipReader]) -> Diagnostic:
    """What several chips have in common is said once."""
    findings = defaultdict[str | Label, list[int | None]](list)
    for chip in chips:
        try:
            own = [*_workers(chip), *_ethernet(chip)]
        except Unreachable as error:
            own = ["\n".join(filter(None, (error.diagnostic.message, error.diagnostic.help)))]
        for finding in own or ["nothing is running"] * (len(chips) > 1):
            findings[finding].append(chip.running.chip)
    notes, related = [], []
    for finding, where in findings.items():
        prefix = "" if where == [None] else f"{name_all('chip', where, most=len(where))}: "
        if isinstance(finding, Label):
            related.append(finding._replace(message=prefix + finding.message))
        else:
            notes.append(prefix + finding)
    if isinstance(chips[0].backend, Introspective):
        help = "it is slow or loops for ever, but is not deadlocked; a longer `timeout` may do"
    else:
        help = "give it a longer `timeout`, or use the `sim` back end, which explains a deadlock"
    running, kernel = chips[0].running, chips[0].running.variant.interface
    span = running.span(kernel.file, kernel.line)
    message = f"`{kernel.name}` did not finish in time"
    return Diagnostic("E0905", message, span, help, (*notes,), (*related,))


def _workers(chip: ChipReader) -> Iterator[str | Label]:
    cores = chip.running.cores()
    if not (nodes := [node for node in cores if chip.word(node, mailbox.RUN) != mailbox.IDLE]):
        return
    yield f"still running on {name_all('core', [cores[node] for node in nodes])}"
    busy = _busy(chip, nodes[0], TENSIX_RISCS)
    yield f"on core {cores[nodes[0]]}, these have not finished: {', '.join(busy)}"
    yield from _whereabouts(chip, nodes[0], busy)
    for buffer in chip.running.variant.interface.buffers:
        if buffer.kind == "cb":
            yield chip.buffer_counts(nodes[0], buffer)


def _ethernet(chip: ChipReader) -> Iterator[str | Label]:
    running, unfinished = chip.running, chip.busy_ethernet()
    for risc, node in running.ethernet.items() if unfinished else ():
        busy = _busy(chip, node, [risc]) if risc in unfinished else {}
        state = _phase(busy.get(risc)) if risc in unfinished else "has finished"
        counts = (chip.channel_counts(risc, each) for each in running.variant.interface.channels)
        yield "; ".join((f"{running.thread_name(THREAD_OF_RISC[risc])} {state}", *counts))
        yield from _whereabouts(chip, node, busy)


def _phase(report: mailbox.Report | None) -> str:
    """Of an Ethernet core that has a launch: its firmware waits before and after the kernel."""
    if report is None:
        return "has not started, and waits for the chip at the other end of its link"
    return (
        "has returned, and waits for its last credits" if report.kernel_end else "is still running"
    )


def _busy(chip: ChipReader, node: Coordinate, riscs: Sequence[str]) -> dict[str, mailbox.Report]:
    raw = chip.backend.read(node, mailbox.base(riscs[0]) + mailbox.REPORTS, mailbox.REPORTS_BYTES)
    reports = {risc: mailbox.read_report(raw, risc) for risc in riscs}
    return {risc: report for risc, report in reports.items() if report.status == mailbox.GO}


def _whereabouts(
    chip: ChipReader, node: Coordinate, busy: Mapping[str, mailbox.Report]
) -> Iterator[Label]:
    """The line that each RISC is at, if the back end can see it; or else its last waypoint's."""
    running, backend = chip.running, chip.backend
    positions = backend.positions() if isinstance(backend, Introspective) else ()
    stacks = {running.risc_at(node, at.risc): at.stack for at in positions if at.node == node}
    for risc, report in busy.items():
        marks = read_executable(running.variant.cores[risc].binary).notes.marks
        last = next((mark for mark in marks if mark.address + 4 == report.waypoint), None)
        if risc in stacks and (spans := chip.tracer.spans(risc, stacks[risc])):
            after = f", after waypoint {last.label}" if last else ""
            yield Label(spans[0], f"{risc} is here{after}")
        elif last:
            span = running.span(last.file, last.line)
            yield Label(span, f"{risc} last passed waypoint {last.label} here")
