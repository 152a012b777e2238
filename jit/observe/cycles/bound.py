"""What bounds an op.

A kernel is a pipeline, and its slowest stage is the one that waits least for the others. So each
RISC's own time is worked out, without its waits for buffers, semaphores and the other TRISCs, and
the longest decides. If that is spent waiting for transfers, their time decides: at DRAM, on links,
or merely in flight. If no stage fills even half the op, the stages take turns, which is latency.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ttc.chips.activity import CoreActivity, RiscActivity, TransferCycles
from ttc.observe.cycles.account import Cause, Load

SATURATED = 0.7  # filling and draining keep even a saturated bank or link from 100%
_DOMINANT = 0.5
_UNBROKEN = 0.85
_NEAR = 0.1
_ENGINES_OF = {"trisc0": ("unpack",), "trisc1": ("matrix", "vector"), "trisc2": ("pack",)}


class Stage(NamedTuple):
    """One RISC of one core. Its figures are shares of the op's time."""

    own: Load  # all that it does not spend waiting for another RISC, under its largest part
    work: Load  # the same without its waits for transfers
    issue: float


def stage_of(
    core: CoreActivity, risc: RiscActivity, causes: Mapping[Cause, int], cycles: int
) -> Stage:
    """How much of the op one RISC would take if the others never held it up, and on what."""
    groups = Counter[str]()
    for cause, spent in causes.items():
        groups[cause.group] += spent
    issue, name = groups["issue"], risc.risc
    if engines := _ENGINES_OF.get(name):
        busy = sum(core.busy[engine] for engine in engines)
        share = min(max(busy, issue + groups["engine"]) / cycles, 1)
        engine = max(engines, key=core.busy.__getitem__)
        work = Load("issue" if issue > busy * (1 + _NEAR) else engine, share, name)
        return Stage(work, work, issue / cycles)
    work = Load("issue", issue / cycles, name)
    bound = "issue" if issue > groups["transfer"] else _delayed_by(risc.transfers)
    if causes.get(Cause("send"), 0) > max(issue, groups["transfer"] / 2):
        bound = "ethernet"
    return Stage(Load(bound, (issue + groups["transfer"]) / cycles, name), work, work.share)


def _delayed_by(transfers: TransferCycles) -> str:
    if transfers.dram + transfers.noc <= transfers.latency:
        return "latency"
    return "dram" if transfers.dram >= transfers.noc else "noc"


def find_limit(cores: list[list[Stage]], dram: float, noc: float, ethernet: float = 0) -> Load:
    """The figures are the shares of the busiest bank, NoC link and Ethernet link."""
    stages = [stage for core in cores for stage in core]
    if ethernet >= max(SATURATED, dram, noc, *(stage.work.share for stage in stages)):
        return Load("ethernet", ethernet)
    # The links that lead from a busy bank are busy too.
    memory = Load("dram", dram) if dram >= min(noc - _NEAR, SATURATED) else Load("noc", noc)
    if max(dram, noc) >= max(SATURATED, *(stage.work.share for stage in stages)):
        return memory
    slowest = max((stage.own for stage in stages), key=_share)
    # Queues at what is mostly idle are only bursts, unless the RISC does nothing but meet them.
    busy = {"dram": dram, "noc": noc, "ethernet": ethernet}.get(slowest.bound, 1)
    if busy < _DOMINANT and slowest.share < _UNBROKEN:
        slowest = slowest._replace(bound="latency")
    if slowest.share >= _DOMINANT:
        return slowest
    # A compute thread whose three RISCs take turns is still one stage.
    if slowest.risc in _ENGINES_OF and max(map(sum, map(_compute_shares, cores))) >= SATURATED:
        return slowest
    return Load("latency", slowest.share)


def _compute_shares(core: list[Stage]) -> Iterator[float]:
    return (stage.own.share for stage in core if stage.own.risc in _ENGINES_OF)


def _share(load: Load) -> float:
    return load.share
