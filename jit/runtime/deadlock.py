"""The report of a launch in which nothing can move: who waits for what, from the cause on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Error, ExitStatus, Label
from ttc.runtime.backend import Introspective
from ttc.runtime.faults import Running
from ttc.runtime.wait_chain import chain_report
from ttc.runtime.waits import ChipReader, Supplier, Waiting, name_all

_OTHER_STATES_SHOWN = 3

_States = dict[tuple[Waiting, ...], list[Coordinate]]


def deadlock(chips: Sequence[ChipReader]) -> Error:
    """From every chip of a ring, in order, or from a lone one."""
    waiting = [
        chip.waiting(chip.backend.waits() or () if isinstance(chip.backend, Introspective) else ())
        for chip in chips
    ]
    stuck = [(chip.running, found) for chip, found in zip(chips, waiting, strict=True) if found]
    if not stuck:
        running, kernel = chips[0].running, chips[0].running.variant.interface
        message = f"deadlock in `{kernel.name}`: its threads have ended, but the launch has not"
        help = "look for a store or a NoC write that reaches the firmware's part of L1"
        report = Diagnostic("E0904", message, running.span(kernel.file, kernel.line), help)
    elif any(running.ethernet for running, _ in stuck):
        report = chain_report(chips, waiting)
    else:  # no chip waits for another, so one will do
        report = _report_of_workers(*stuck[0])
        if others := [running.chip for running, _ in stuck[1:]]:
            report = report._replace(notes=(*report.notes, f"also on {name_all('chip', others)}"))
    return Error(report, ExitStatus.FAULT)


def _report_of_workers(running: Running, waiting: Mapping[Coordinate, list[Waiting]]) -> Diagnostic:
    """The chain of waits on one core, and a line for the cores in each other state."""
    states: _States = defaultdict(list)
    for node, logical in running.cores().items():
        if node in waiting:
            states[_from_cause(waiting[node])].append(logical)
    # A wait that another core could end is less likely to be the cause than one that it could not.
    (waits, where), *others = sorted(states.items(), key=lambda state: state[0][0].remote)
    cause, *effects = waits
    related = [_supplier_label(each, waits, states, running) for each in cause.suppliers]
    related += [Label(effect.span, f"so {effect.sentence(running)}") for effect in effects]
    notes = [cause.counts, "" if cause.suppliers else cause.lack]
    notes.append(f"on {name_all('core', where)}{running.of_chip}")
    for (first, *_), there in others[:_OTHER_STATES_SHOWN]:
        line = f"{first.span.file}:{first.span.line}"
        notes.append(f"on {name_all('core', there)}, at {line}, {first.sentence(running)}")
    if rest := sum(len(there) for _, there in others[_OTHER_STATES_SHOWN:]):
        notes.append(f"{rest} more cores are stuck in other ways")
    thread = running.thread_name(cause.thread)
    message = f"deadlock in `{running.variant.interface.name}`: {thread} {cause.waits}"
    return Diagnostic(
        "E0904", message, cause.span, cause.help, (*filter(None, notes),), (*related,)
    )


def _from_cause(waits: Sequence[Waiting]) -> tuple[Waiting, ...]:
    """Each wait after those of the threads that it waits for. A cycle is cut anywhere."""
    ordered: list[Waiting] = []
    while left := [wait for wait in waits if wait not in ordered]:
        threads = {wait.thread for wait in left}
        free = [wait for wait in left if not threads & {each.thread for each in wait.suppliers}]
        ordered.append((free or [wait for wait in left if wait.remote] or left)[0])
    return tuple(ordered)


def _supplier_label(
    supplier: Supplier, waits: Sequence[Waiting], states: _States, running: Running
) -> Label:
    state = "is waiting itself" if supplier.thread in (x.thread for x in waits) else "has finished"
    if waits[0].remote and (total := len(running.cores())) > 1:
        stuck = [at for each, at in states.items() if supplier.thread in (x.thread for x in each)]
        waiting = sum(map(len, stuck))
        done = total - waiting
        state = f"is waiting on {waiting} of the {total} cores and has finished on {done}"
    thread = running.thread_name(supplier.thread)
    return Label(supplier.span, f"{thread} {supplier.act} here, but {state}")
