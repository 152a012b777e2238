"""From a simulator's activity, which knows addresses and nodes, to an account."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from ttc.abi.model import Abi
from ttc.chips import ethernet, noc
from ttc.chips.activity import ENGINES, Activity, LinkLoad, RiscActivity
from ttc.chips.chip import ETHERNET_RISCS
from ttc.ir.interface import Interface
from ttc.observe.cycles.account import (
    IDLE,
    Account,
    Bank,
    Cause,
    Code,
    Detail,
    Ethernet,
    Sample,
    Site,
    Stall,
    Tail,
    Use,
    means,
)
from ttc.observe.cycles.bound import Stage, find_limit, stage_of
from ttc.observe.polled import awaited
from ttc.observe.records import OpRecord, RiscRun

Namer = Callable[[str, str, int], Cause]  # from a RISC, and the cause and address of its activity

_BARRIERS = {
    noc.READS_DONE: "read",
    noc.WRITES_DONE: "write",
    noc.WRITES_UNSENT: "write",
    noc.ATOMICS_DONE: "atomic",
}
_REGISTERS = {
    base + counter: Cause("barrier", name)
    for base in noc.INTERFACES
    for counter, name in _BARRIERS.items()
} | dict.fromkeys((ethernet.TX_COMMAND, ethernet.TX_STATUS), Cause("send"))
_AT_ONCE = 100  # cycles, from a zone's end to a barrier


def explained(
    record: OpRecord, activity: Activity | None, abi: Abi, interface: Interface, code: Code
) -> OpRecord:
    """The record with an account of its cycles, if the back end could see them."""
    if activity is None or not record.cycles or not any(core.riscs for core in activity.cores):
        return record
    activity = _with_thread_riscs(activity, record)
    name, cycles, count = _namer(abi, interface), record.cycles, max(record.workers, 1)
    counts = Counter(risc.risc for core in activity.cores for risc in core.riscs)
    totals = defaultdict[str, Counter[Cause]](Counter)
    stages: list[list[Stage]] = []
    for core in activity.cores:
        stages.append([])
        for risc in core.riscs:
            causes = Counter[Cause]()
            for cause, spent in risc.cycles.items():
                causes[name(risc.risc, *cause)] += spent
            stages[-1].append(stage_of(core, risc, causes, cycles))
            totals[risc.risc].update(causes)
    for whose, causes in totals.items():
        causes[IDLE] = cycles * counts[whose] - causes.total()

    sites = {site.physical: site for site in _sites(record, activity)}
    ports, links = _ports_of_dram_and_other_links(activity, sites)
    link = max(links, key=lambda link: link.busy, default=None)
    busy = {
        "dram": max([bank.busy for bank in activity.channels] + [port.busy for port in ports]),
        "noc": link.busy if link else 0,
        **{engine: max(core.busy[engine] for core in activity.cores) for engine in ENGINES},
    }
    if interface.channels:
        busy["ethernet"] = max((each.busy for each in activity.ethernet), default=0)
    loads = {bound: min(spent / cycles, 1) for bound, spent in busy.items()}
    loads["issue"] = max(stage.issue for core in stages for stage in core)
    between_routers = sum(each.busy for each in links if each.way in ("x", "y"))
    work = [
        max((stage.work.share for stage in core), default=0)
        for core in stages
        if not any(stage.work.risc in ETHERNET_RISCS for stage in core)
    ]
    account = Account(
        limit=find_limit(stages, loads["dram"], loads["noc"], loads.get("ethernet", 0)),
        loads=loads,
        uses=tuple(Use(r, *use) for r in totals for use in means(totals[r], counts[r])),
        tails=tuple(_tails(record, activity, name)),
        banks=tuple(
            Bank(c.bytes_read, c.bytes_written, c.busy, c.queued) for c in activity.channels
        ),
        link=_describe_link(link, sites.get(link.physical)) if link else "",
        link_mean=between_routers / (4 * activity.torus[0] * activity.torus[1] * cycles),
        engines={e: sum(core.busy[e] for core in activity.cores) // count for e in ENGINES},
        dst_stalls=sum(core.dst_stalls for core in activity.cores) // count,
        flops=sum(core.matrix_flops for core in activity.cores),
        passes=sum(core.matrix_passes for core in activity.cores),
        evenness=sum(work) / count / max(work) if work else 1,
        detail=Detail(
            tuple(
                Sample(s.risc, s.stack, name(s.risc, s.cause, s.address), s.cycles)
                for s in activity.spent
            ),
            tuple(_stalls(record, activity, name)),
            activity.torus,
            tuple(sites.values()),
            activity.links,
            code,
        ),
        ethernet=_ethernet(activity, interface) if interface.channels else None,
    )
    return record._replace(account=account)


def _with_thread_riscs(activity: Activity, record: OpRecord) -> Activity:
    """A simulator has one name for the RISC of every Ethernet core, and a kernel has two."""
    names = {core.coordinate: core.riscs[0].core for core in record.cores if core.is_ethernet}
    cores = (
        core._replace(
            riscs=tuple(r._replace(risc=names.get(core.node, r.risc)) for r in core.riscs)
        )
        for core in activity.cores
    )
    spent = (each._replace(risc=names[each.node]) if each.node else each for each in activity.spent)
    return activity._replace(cores=tuple(cores), spent=tuple(spent)) if names else activity


def _ethernet(activity: Activity, interface: Interface) -> Ethernet:
    """The receiver sends only credits, so the sender is the core that sent more."""
    windows = {
        channel.name: int(str(channel.facts["depth"])) * int(str(channel.facts["block_bytes"]))
        for channel in interface.channels
    }
    return Ethernet(max((each.bytes for each in activity.ethernet), default=0), windows)


def _describe_link(link: LinkLoad, site: Site | None) -> str:
    """Such as "NoC 0's port into core (1, 0)"."""
    node = site.name if site and site.name else f"node {link.physical}"
    ways = {"in": "port into", "out": "port out of"}
    return f"NoC {link.noc}'s {ways.get(link.way, f'{link.way} link from')} {node}"


def _namer(abi: Abi, interface: Interface) -> Namer:
    @cache
    def name(risc: str, cause: str, address: int) -> Cause:
        if cause != "poll":
            return Cause(cause)
        if found := awaited(abi, interface, risc, address):
            return Cause(found.kind, found.buffer.name)
        return _REGISTERS.get(address, Cause("word", hex(address)))

    return name


def _ports_of_dram_and_other_links(
    activity: Activity, sites: dict[noc.Coordinate, Site]
) -> tuple[list[LinkLoad], list[LinkLoad]]:
    """No placement of cores relieves a bank's own port, so that counts as DRAM."""
    banks = {physical for physical, site in sites.items() if site.banks}
    ports = {x for x in activity.links if x.physical in banks and x.way in ("in", "out")}
    return list(ports), [link for link in activity.links if link not in ports]


def _sites(record: OpRecord, activity: Activity) -> Iterator[Site]:
    names = {
        core.coordinate: f"{'Ethernet core' if core.is_ethernet else 'core'} {core.logical}"
        for core in record.cores
    }
    for core in activity.cores:
        yield Site(core.physical, names.get(core.node, ""), ())
    banks = defaultdict[noc.Coordinate, list[int]](list)
    for number, channel in enumerate(activity.channels):
        for physical in channel.physical:
            banks[physical].append(number)
    for physical, numbers in banks.items():
        yield Site(physical, "", tuple(numbers))


def _runs(
    record: OpRecord, activity: Activity
) -> Iterator[tuple[noc.Coordinate, RiscRun, RiscActivity]]:
    """Each RISC's core, with the firmware's record of it and the simulator's."""
    seen = {(core.node, risc.risc): risc for core in activity.cores for risc in core.riscs}
    for core in record.cores:
        for run in core.riscs:
            if risc := seen.get((core.coordinate, run.core)):
                yield core.logical, run, risc


def _stalls(record: OpRecord, activity: Activity, name: Namer) -> Iterator[Stall]:
    runs = list(_runs(record, activity))
    shown = runs[0][0], max(runs, key=lambda each: each[1].end)[0]
    for core, _, risc in runs:
        if core in shown or risc.risc in ETHERNET_RISCS:
            for start, end, cause, address in risc.pauses:
                yield Stall(core, risc.risc, start, end, name(risc.risc, cause, address))


def _tails(record: OpRecord, activity: Activity, name: Namer) -> Iterator[Tail]:
    barriers = defaultdict[tuple[str, str], list[int]](list)
    for _, run, risc in _runs(record, activity):
        times = [mark.cycle for mark in run.marks]
        for pause in risc.pauses if times else ():
            before = bisect_right(times, pause.start)
            if not before or name(run.core, pause.cause, pause.address).kind != "barrier":
                continue
            mark = run.marks[before - 1]
            if not mark.begins and pause.start - mark.cycle < _AT_ONCE:
                barriers[mark.zone, run.core].append(pause.end - pause.start)
    for (zone, whose), lengths in barriers.items():
        yield Tail(zone, whose, sum(lengths) // len(lengths))
