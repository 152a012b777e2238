"""An op's bound in words: the reason, and what to try. Advice is given only where it applies."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from ttc.abi.model import THREAD_OF_RISC
from ttc.chips.chip import ETHERNET_RISCS
from ttc.chips.formats import FORMATS, TILE_SIDE
from ttc.observe.cycles.account import Account, Cause, Use
from ttc.observe.cycles.bound import SATURATED
from ttc.observe.cycles.figures import figures_of, peaks_of
from ttc.observe.cycles.lines import LineUse, Location
from ttc.observe.records import OpRecord

PIPELINE = ("ncrisc", "trisc0", "trisc1", "trisc2", "brisc", *ETHERNET_RISCS)
"""The RISCs in the order in which a tile passes them."""

_TRISC_ROLES = {"trisc0": "unpack", "trisc1": "math", "trisc2": "pack"}
_SHORT_OP = 4000  # cycles: a few round trips to DRAM
_NOTABLE = 0.15  # of the op's time
_CLOSE = 0.1
_EVEN = 0.75
_TILE = TILE_SIDE**2
_ENGINE_ADVICE = {
    "vector": "a cheaper function, or sums and products on the matrix unit",
    "unpack": "narrower formats, or fewer stores to a `Local` that is read back",
    "pack": "narrower formats, or one expression where several are stored in turn",
}


class Verdict(NamedTuple):
    """What bounds an op, why, and what might help."""

    bound: str
    reason: str
    advice: tuple[str, ...]


def role_of(risc: str) -> str:
    """Such as "reader" or "math"."""
    return _TRISC_ROLES.get(risc) or THREAD_OF_RISC.get(risc, risc)


def early_zone(zone: str, cycles: float, barrier: int) -> str:
    """Says that a zone leaves its transfer's wait out."""
    return (
        f"zone `{zone}` ends before its barrier, which waits {barrier:,} cycles more "
        f"({cycles + barrier:,.0f} in all); to time both, put the zone first in its `with`"
    )


def verdict_of(record: OpRecord, account: Account, lines: Sequence[LineUse]) -> Verdict:
    """The reason is one line. Each piece of advice follows the word "try"."""
    bound = account.limit.bound
    reason, *advice = _DESCRIBERS.get(bound, _engine)(record, account, lines)
    used, there = record.workers, prod(record.device.grid)
    results = sum(prod(t.padded_shape) for t in record.call.tensors if t.is_output) // _TILE
    is_between_chips = account.limit.risc in ETHERNET_RISCS or _channel_wait(record, account)
    if used and bound not in ("dram", "noc", "ethernet") and not is_between_chips:
        if account.evenness < _EVEN:
            share = f"the average core has {account.evenness:.0%} of the busiest one's"
            advice.insert(0, f"sharing the work evenly: {share}")
        elif used <= there // 2 and results > 4 * used and account.loads["dram"] < SATURATED:
            advice.append(f"a larger grid: it uses {used} of {there} cores")
    others = {name: share for name, share in account.loads.items() if name != bound}
    rival = max(others, key=others.__getitem__)
    if others[rival] >= max(SATURATED, account.limit.share - _CLOSE):
        reason += f"; `{rival}` is about as busy, at {others[rival]:.0%}"
    return Verdict(bound, reason, tuple(advice))


def _dram(record: OpRecord, account: Account, _: Sequence[LineUse]) -> Iterator[str]:
    figures, number, banks = figures_of(record, account), account.busiest_bank, account.banks
    rate = f"{figures.dram_gb_per_s:,.0f} GB/s, {figures.dram_share:.0%} of the peak"
    busy = account.loads["dram"]
    if account.limit.risc:
        crowd = "the cores crowd one bank at a time" if busy < SATURATED / 2 else "requests queue"
        yield f"{crowd}, longest at bank {number}, so {_waiter(account)}; {rate}"
    else:
        yield f"bank {number} is busy {busy:.0%} of the time; {rate}"
    if sum(bank.busy for bank in banks) / len(banks) < record.cycles * SATURATED * _EVEN:
        yield f"starting each core on another bank: page n lies in bank n % {len(banks)}"
    yield from _fewer_reads(record, account)
    yield "narrower formats, or tensors in L1"


def _noc(record: OpRecord, account: Account, _: Sequence[LineUse]) -> Iterator[str]:
    link = f"{account.link} is busy {account.loads['noc']:.0%} of the time"
    yield f"{_waiter(account)}, mostly on links; {link}" if account.limit.risc else link
    yield from _fewer_reads(record, account)
    yield "spreading the traffic over more cores and both NoCs, or narrower formats"


def _ethernet(record: OpRecord, account: Account, _: Sequence[LineUse]) -> Iterator[str]:
    yield _link_use(record, account)
    yield "narrower formats, or sending less to the next chip"


def _link_use(record: OpRecord, account: Account) -> str:
    figures = figures_of(record, account)
    return (
        f"the link to the next chip is busy {account.loads['ethernet']:.0%} of the time; "
        f"{figures.link_gb_per_s:,.1f} GB/s, {figures.link_share:.0%} of its rate"
    )


def _channel_wait(record: OpRecord, account: Account) -> Use | None:
    """If threads take turns, the wait for another chip that explains most of that."""
    if account.limit.bound != "latency" or account.limit.risc:
        return None
    waits = [use for use in account.uses if use.cause.kind in ("credit", "block")]
    # A sender that lacks credits leaves its receiver without blocks, and not the other way round.
    notable = [use for use in waits if use.cycles > 2 * _NOTABLE * record.cycles]
    return max(notable, key=lambda use: (use.cause.kind == "credit", use.cycles), default=None)


def _channel(
    record: OpRecord, account: Account, lines: Sequence[LineUse], wait: Use
) -> Iterator[str]:
    assert account.ethernet
    risc, cause, cycles = wait
    waits = f"{_name(risc)} waits {cycles / record.cycles:.0%} of the time for {cause.text}"
    yield f"{waits}{_where(lines, risc, 'buffer')}; {_link_use(record, account)}"
    if cause.kind == "block":
        yield "more data for each launch, so that one block travels while the next is prepared"
        return
    window, needed = account.ethernet.windows[cause.name], peaks_of(record.device).link_window
    yield (
        f"a larger `depth` or `shape` for `{cause.name}`: it holds {window:,} bytes, and the link "
        f"can carry {needed:,} while a credit is on its way"
        if window < 2 * needed
        else f"having the receiver leave `{cause.name}.wait()` sooner, which returns the credit"
    )


def _fewer_reads(record: OpRecord, account: Account) -> Iterator[str]:
    sizes = Counter[bool]()
    for tensor in (tensor for tensor in record.call.tensors if tensor.memory == "dram"):
        sizes[tensor.is_output] += prod(tensor.padded_shape) * FORMATS[tensor.format].tile_bytes
    read = sum(bank.bytes_read for bank in account.banks) * _TILE
    # An output may be read too, so only what exceeds every tensor is surely read again.
    if sizes[False] and read > sizes.total() and (times := read / sizes[False]) >= 1.5:
        yield f"keeping an operand in L1, or multicasting it: the inputs are read {times:.1f} times"


def _engine(record: OpRecord, account: Account, lines: Sequence[LineUse]) -> Iterator[str]:
    engine, share, risc = account.limit
    where = _where(lines, risc, "engine", "issue")
    reason = f"{account.loads[engine]:.0%} of the time goes to {Cause(engine).text}{where}"
    if share > account.loads[engine] + _NOTABLE:
        reason += f"; with its other work, {_name(risc)} needs {share:.0%}"
    yield reason
    if engine != "matrix":
        yield _ENGINE_ADVICE[engine]
        return
    if (passes := round(account.passes / max(account.flops, 1))) > 1:
        yield f"a lower fidelity, if the error allows: each product takes {passes} passes"
    if (stalled := account.dst_stalls / record.cycles) > _NOTABLE:
        yield f"working on several tiles of Dst in turn: it waits {stalled:.0%} for its own results"


def _issue(record: OpRecord, account: Account, lines: Sequence[LineUse]) -> Iterator[str]:
    risc = account.limit.risc
    share = min(account.loads["issue"], account.limit.share)
    reason = f"{_name(risc)} runs its own instructions {share:.0%} of the time"
    reason += _where(lines, risc, "issue")
    if (waiting := account.limit.share - share) > _NOTABLE:
        reason += f", and waits {waiting:.0%} for what it has issued"
    yield reason
    misses = sum(
        use.cycles for use in account.uses if use.risc == risc and use.cause.kind == "fetch"
    )
    if misses > _NOTABLE * record.cycles:
        yield "a shorter loop, as by --roll: this one does not fit the instruction cache"
    yield "more data for each step of the loop, and less arithmetic in it, above all division"


def _latency(record: OpRecord, account: Account, lines: Sequence[LineUse]) -> Iterator[str]:
    if risc := account.limit.risc:
        yield f"{_waiter(account)}{_where(lines, risc, 'transfer')}, while DRAM and links have room"
        yield "more tiles in flight for each barrier, as with a larger `shape` for the buffer"
        if any(use.risc == risc and use.cause.kind == "semaphore" for use in account.uses):
            yield "giving some transfers to the other thread and its NoC, so that they overlap"
    elif wait := _channel_wait(record, account):
        yield from _channel(record, account, lines, wait)
    else:
        waits = [use for use in account.uses if use.cause.group in ("buffer", "peer")]
        longest = max(waits, key=lambda use: use.cycles, default=None)
        named = (
            f"; {_name(longest.risc)} waits longest, for {longest.cause.text}" if longest else ""
        )
        share = account.limit.share
        yield f"the threads take turns, and none works over {share:.0%} of the time{named}"
        if record.cycles > _SHORT_OP:
            yield "deeper buffers or fewer handshakes, so that the threads overlap"
    if record.cycles <= _SHORT_OP:
        yield "more work for each launch, as by fusing it with the next op"


_DESCRIBERS = {
    "dram": _dram,
    "noc": _noc,
    "ethernet": _ethernet,
    "issue": _issue,
    "latency": _latency,
}


def _waiter(account: Account) -> str:
    return f"transfers take {account.limit.share:.0%} of {_name(account.limit.risc)}'s time"


def _name(risc: str) -> str:
    return f"{risc} ({role_of(risc)})" if risc in _TRISC_ROLES else f"the {role_of(risc)}"


def _where(lines: Sequence[LineUse], risc: str, *groups: str) -> str:
    """Names the line that has most of a RISC's cycles in these groups of causes."""
    spent = Counter[Location]()
    for use in lines:
        if use.risc == risc and use.cause.group in groups and use.location.file:
            spent[use.location] += use.cycles
    return f", most at {spent.most_common(1)[0][0]}" if spent else ""
