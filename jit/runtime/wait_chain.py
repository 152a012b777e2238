"""A deadlock across chips, as a chain of threads in which each waits for the next."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ttc.abi.native import ethernet
from ttc.chips.noc import Coordinate
from ttc.diagnostics import Diagnostic, Label
from ttc.runtime.waits import ChipReader, Waiting, name_all

_LONGEST_SHOWN = 32
_OTHERS_SHOWN = 3
_OTHER_END = {"sender": (1, "receiver"), "receiver": (-1, "sender")}  # in chips round the ring
_OVER_THE_LINK = ("credit", "block", "handshake")


class _Thread(NamedTuple):
    """A thread of one chip, on all the cores where it waits alike."""

    chip: int
    waiting: Waiting
    nodes: tuple[Coordinate, ...]


def chain_report(
    chips: Sequence[ChipReader], waiting: Sequence[Mapping[Coordinate, list[Waiting]]]
) -> Diagnostic:
    """The longest chain. Its last wait is the nearest to the cause, and so is the headline."""
    graph = _WaitGraph(chips, waiting)
    chain = max(map(graph.chain_from, graph.threads), key=len)
    last, again = chain[-1], graph.next[chain[-1]]
    running, cause = chips[last.chip].running, last.waiting
    lines = [f"{graph.place(each)}, {graph.sentence(each)}" for each in chain]
    if (skipped := len(lines) - _LONGEST_SHOWN) > 0:
        lines[:skipped] = [f"{skipped} more threads, which wait for these"]
    listing = "\n".join(("each of these threads waits for the next:", *lines))
    notes = [listing if len(chain) > 1 else cause.counts, "" if cause.suppliers else cause.lack]
    if again:
        notes.append(f"the waits form a cycle: the last is for {graph.name(again)}")
    elif cause.kind == "handshake":
        notes.append(f"chip {graph.supplying_chip(last)} has not been given this launch")
    notes += graph.describe([each for each in graph.threads if each not in chain])
    related = () if again else tuple(graph.supplier_labels(last))
    message = f"deadlock in `{running.variant.interface.name}`: {graph.name(last)} {cause.waits}"
    return Diagnostic("E0904", message, cause.span, cause.help, (*filter(None, notes),), related)


class _WaitGraph:
    """The threads that wait, and for each the `next`: one that must move before it can."""

    def __init__(
        self, chips: Sequence[ChipReader], waiting: Sequence[Mapping[Coordinate, list[Waiting]]]
    ) -> None:
        self._chips = chips
        self._on_chip: list[list[_Thread]] = []
        for chip, by_node in enumerate(waiting):
            alike = defaultdict[Waiting, list[Coordinate]](list)
            for node, waits in by_node.items():
                for wait in waits:
                    alike[wait].append(node)
            self._on_chip.append([_Thread(chip, wait, (*at,)) for wait, at in alike.items()])
        self.threads = [thread for threads in self._on_chip for thread in threads]
        self.next = {thread: next(self._holding_up(thread), None) for thread in self.threads}

    def chain_from(self, first: _Thread) -> list[_Thread]:
        """It ends at a thread that waits for none that waits, or for one that is in it."""
        chain = {first: None}
        thread = self.next[first]
        while thread and thread not in chain:
            chain[thread] = None
            thread = self.next[thread]
        return list(chain)

    def supplying_chip(self, thread: _Thread) -> int:
        """The chip on which this thread's wait could be ended."""
        wait = thread.waiting
        step = _OTHER_END[wait.thread][0] if wait.kind in _OVER_THE_LINK else 0
        return (thread.chip + step) % len(self._chips)

    def name(self, thread: _Thread) -> str:
        """Such as "the sender `send` of chip 3"."""
        running = self._chips[thread.chip].running
        return f"{running.thread_name(thread.waiting.thread)}{running.of_chip}"

    def place(self, thread: _Thread) -> str:
        """The chip, the cores if they are workers, and the line."""
        workers, span = self._chips[thread.chip].running.cores(), thread.waiting.span
        cores = [workers[node] for node in thread.nodes if node in workers]
        where = f"{name_all('core', cores)} of " if cores else ""
        return f"on {where}chip {thread.chip}, at {span.file}:{span.line}"

    def sentence(self, thread: _Thread) -> str:
        """What it waits for."""
        return thread.waiting.sentence(self._chips[thread.chip].running)

    def describe(self, threads: Sequence[_Thread]) -> Iterator[str]:
        """A note for each of the first few lines at which these wait."""
        alike = defaultdict[str, dict[int, None]](dict)
        for chip, wait, _ in threads:
            name = self._chips[chip].running.thread_name(wait.thread)
            alike[f"at {wait.span.file}:{wait.span.line}, {name} {wait.waits}"][chip] = None
        for text, chips in list(alike.items())[:_OTHERS_SHOWN]:
            yield f"also, on {name_all('chip', list(chips))}, {text}"
        if len(alike) > _OTHERS_SHOWN:
            yield "other threads are stuck in other ways"

    def supplier_labels(self, thread: _Thread) -> Iterator[Label]:
        """For the end of a chain: where its wait should have been ended, and why it was not."""
        running, chip = self._chips[thread.chip].running, self.supplying_chip(thread)
        for supplier in thread.waiting.suppliers:
            state = "has not started" if self._is_owed_by_chip(thread) else "has finished"
            if chip == thread.chip and supplier.thread == thread.waiting.thread:
                state = "is waiting itself"
            name = f"{running.thread_name(supplier.thread)} of chip {chip}"
            yield Label(supplier.span, f"{name} {supplier.act} here, but {state}")

    def _holding_up(self, thread: _Thread) -> Iterator[_Thread]:
        wait, there = thread.waiting, self._on_chip[self.supplying_chip(thread)]
        if self._is_owed_by_chip(thread):
            peer = _OTHER_END[wait.thread][1]
            yield from sorted(there, key=lambda other: other.waiting.thread != peer)
        elif wait.kind != "block":
            names = {supplier.thread for supplier in wait.suppliers}
            for other in (each for each in there if each.waiting.thread in names):
                is_near = wait.remote or set(other.nodes) & set(thread.nodes)
                is_in_next_launch = wait.kind == "credit" and other.waiting.kind == "handshake"
                if other != thread and is_near and not is_in_next_launch:
                    yield other

    def _is_owed_by_chip(self, thread: _Thread) -> bool:
        """Whether its peer has yet to finish this launch, and may not even have started it. In a
        queue, any thread of an earlier launch can be what holds that chip up."""
        if thread.waiting.kind != "block":
            return thread.waiting.kind == "handshake"
        chip, node = self._chips[thread.chip], thread.nodes[0]
        return chip.word(node, ethernet.PEER_LAUNCH) != chip.word(node, ethernet.OWN_LAUNCH)
