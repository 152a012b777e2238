"""Takes what compiled code has added up, and makes an `Activity` of it."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ttc.chips import activity
from ttc.chips.activity import CAUSES, ENGINES, Activity
from ttc.chips.noc import Coordinate
from ttc.sim.accounting.state import CALL, CORE_TOTALS, FIRMWARE, FIRST_CALL, KERNEL
from ttc.sim.compiled import Ints
from ttc.sim.noc.state import BUSY, BYTES, CHANNELS, LINKS
from ttc.sim.state import FIRST_ETHERNET, Chip, risc_name
from ttc.sim.topology import Topology, unpacked

_KEPT_BYTES = 64 << 20  # of parts that the host has not asked for
_WAYS = ("x", "y", "in", "out")
_TRANSFER_CYCLES = ("in_dram", "in_noc", "in_latency")
_MATRIX_COUNTS = ("dst_stalls", "matrix_flops", "matrix_passes")
_LINK_COUNTS = ("link_bytes", "link_busy")

Waited = dict[tuple[int, int], dict[tuple[str, int], int]]  # by core and RISC
_Fields = dict[str, Any]  # of an account
_Accounts = dict[int, dict[int, _Fields]]  # by core and RISC


class _Part(NamedTuple):
    """A stretch in which some kernel was always running. A short launch may have several."""

    owners: Ints  # the core and the RISC of each account
    accounts: Ints
    row_numbers: Ints
    rows: Ints
    link_numbers: Ints
    loads: Ints

    @property
    def size(self) -> int:
        return sum(array.nbytes for array in self)


class Recorder:
    """The host's view of one chip's accounts."""

    def __init__(self, chip: Chip, grid: Topology) -> None:
        self._chip, self._grid = chip, grid
        self._accounts: Ints = cast(Ints, chip.cores)["riscs"]["account"]
        self._parts: deque[_Part] = deque()
        self._size = 0
        self._ethernet = [
            unpacked(core.translated) for core in chip.cores[chip.workers : chip.core_count]
        ]

    def cut(self) -> None:
        """Keeps a copy of the tables, and empties them. No account may be open."""
        ledger, loads = self._chip.ledger, self._chip.network.loads
        ended, rows = self._accounts["end"] != 0, ledger.used_rows[: ledger.used].copy()
        links = np.flatnonzero(loads[:, BYTES] | loads[:, BUSY])
        tables = self._accounts[ended], rows, cast(Ints, ledger.rows)[rows], links, loads[links]
        self._parts.append(_Part(np.argwhere(ended), *tables))
        self._size += self._parts[-1].size
        while self._size > _KEPT_BYTES:
            self._size -= self._parts.popleft().size
        self.clear()

    def clear(self) -> None:
        """Empties the tables, and abandons any account that is open."""
        ledger, accounts = self._chip.ledger, self._accounts
        accounts[(accounts["end"] | accounts["stage"]) != 0] = 0
        cast(Ints, ledger.rows)[ledger.used_rows[: ledger.used]] = 0
        ledger.used = ledger.open = ledger.closed = 0
        self._chip.network.loads[:] = 0

    def take(self, start: int, end: int) -> Activity | None:
        """What the kernels did that ran between these cycles. Forgets all that began earlier."""
        parts = []
        while self._parts and (begun := self._parts[0].accounts["start"].min()) < end:
            part = self._parts.popleft()
            self._size -= part.size
            parts += [part] if begun >= start else []
        if not parts:
            return None
        spent, waited = _read_rows(parts, self._ethernet)
        accounts = _accounts(parts)
        loads = np.zeros((LINKS, 4), np.int64)
        for part in parts:
            loads[part.link_numbers] += part.loads
        channels, links = tuple(self._channels(loads)), tuple(_links(loads))
        torus = self._grid.width, self._grid.height
        cores, ethernet = tuple(self._cores(accounts, waited)), tuple(self._sent(accounts))
        return Activity(cores, spent, channels, links, torus, ethernet)

    def _sent(self, by_core: _Accounts) -> Iterator[activity.EthernetLoad]:
        for index, node in enumerate(self._ethernet, len(self._grid.workers)):
            if index in by_core:
                yield activity.EthernetLoad(node, *(by_core[index][0][n] for n in _LINK_COUNTS))

    def _cores(self, by_core: _Accounts, waited: Waited) -> Iterator[activity.CoreActivity]:
        nodes = cast(Ints, self._chip.cores)[["translated", "physical"]].tolist()
        for index, accounts in sorted(by_core.items()):
            is_ethernet = index >= len(self._grid.workers)
            riscs = (
                _risc(risc_name(risc, is_ethernet), accounts[risc], waited[index, risc])
                for risc in sorted(accounts)
            )
            busy = map(sum, zip(*(account["busy"] for account in accounts.values()), strict=True))
            yield activity.CoreActivity(
                unpacked(nodes[index][0]),
                unpacked(nodes[index][1]),
                tuple(riscs),
                dict(zip(ENGINES, busy, strict=True)),
                *(sum(account[name] for account in accounts.values()) for name in _MATRIX_COUNTS),
            )

    def _channels(self, loads: Ints) -> Iterator[activity.ChannelLoad]:
        grid, numbered = self._grid, iter(loads[CHANNELS:].tolist())
        for bank in sorted(set(grid.banks.values())):
            nodes = tuple(unpacked(node) for node, its in grid.banks.items() if its == bank)
            for start in range(0, grid.bank_size, grid.channel_size):
                moved, busy, written, queued = next(numbered)
                yield activity.ChannelLoad(nodes, start, moved - written, written, busy, queued)


def _links(loads: Ints) -> Iterator[activity.LinkLoad]:
    used = np.flatnonzero(loads[:CHANNELS, BUSY])
    for link, (moved, busy, _, _) in zip(used.tolist(), loads[used].tolist(), strict=True):
        node = link >> 2 & 31, link >> 7 & 31
        yield activity.LinkLoad(link >> 12, node, _WAYS[link & 3], moved, busy)


def _accounts(parts: Sequence[_Part]) -> _Accounts:
    by_core: _Accounts = defaultdict(dict)
    for part in parts:
        for (core, risc), account in zip(part.owners.tolist(), _plain(part.accounts), strict=True):
            by_core[core][risc] = account
    return by_core


def _read_rows(
    parts: Sequence[_Part], ethernet: Sequence[Coordinate]
) -> tuple[tuple[activity.Spent, ...], Waited]:
    spent = Counter[tuple[str, tuple[int, ...], str, int, Coordinate | None]]()
    waited: Waited = defaultdict(dict)
    for part in parts:
        calls: dict[int, tuple[int, ...]] = {KERNEL: ()}  # a call's row precedes those within it
        rows = zip(part.row_numbers.tolist(), part.rows.tolist(), strict=True)
        for number, (key, address, cycles) in rows:
            context, pc, cause, owner = key >> 32, key >> 10 & 0x3FFFFF, key >> 5 & 15, key & 31
            node = ethernet[owner - FIRST_ETHERNET] if owner >= FIRST_ETHERNET else None
            risc = 0 if node else owner
            stack = (*calls[context], pc) if context != FIRMWARE and context in calls else ()
            if cause == CALL:
                calls[FIRST_CALL + number] = stack
            elif cycles and context == CORE_TOTALS:
                waited[pc, risc][CAUSES[cause], address] = cycles
            elif cycles:
                spent[risc_name(risc, node is not None), stack, CAUSES[cause], address, node] += (
                    cycles
                )
    ordered = sorted(spent.items())
    return tuple(activity.Spent(*key[:4], cycles, key[4]) for key, cycles in ordered), waited


def _plain(accounts: Ints) -> Iterator[_Fields]:
    """NumPy is slow to read one field of one record, so this reads whole columns."""
    names = (
        "start",
        "end",
        "busy",
        "pause_count",
        *_TRANSFER_CYCLES,
        *_MATRIX_COUNTS,
        *_LINK_COUNTS,
    )
    columns = (accounts[name].tolist() for name in names)
    for pauses, *values in zip(accounts["pauses"], *columns, strict=True):
        fields = dict(zip(names, values, strict=True))
        yield fields | {"pauses": sorted(pauses[: fields["pause_count"]].tolist())}


def _risc(risc: str, account: _Fields, waited: dict[tuple[str, int], int]) -> activity.RiscActivity:
    start, end = account["start"], account["end"]
    cycles = {("issue", 0): end - start - sum(waited.values()), **waited}
    pauses = (activity.Pause(a, b, CAUSES[cause], at) for a, b, cause, at in account["pauses"])
    transfers = activity.TransferCycles(*(account[name] for name in _TRANSFER_CYCLES))
    return activity.RiscActivity(risc, start, end, cycles, tuple(pauses), transfers)
