"""Every limit that a build is held to, each as a sum of named terms.

This module runs on every cache hit, so it only adds up what the linker has measured.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ttc.abi.model import Abi
from ttc.chips.chip import Region, firmware_of
from ttc.ir.interface import Buffer, Interface
from ttc.link.limits.capacity import ARGUMENTS, WRAPPER, aligned, rooms
from ttc.link.limits.model import Limit, override_of
from ttc.link.linked import Linked, Term

_NO_KERNEL = Linked(b"", 0, 0, 0, 0, {}, {}, None, None)


def check_limits(
    abi: Abi,
    firmware: Mapping[str, Linked],
    kernels: Mapping[str, Linked],
    interface: Interface,
    overrides: Mapping[str, int],
) -> tuple[Limit, ...]:
    """Each RISC's limits, and then the core's. `overrides` are those of `--limit`."""
    limits = []
    for risc in firmware:
        for limit in _of_risc(abi, risc, firmware[risc], kernels.get(risc, _NO_KERNEL)):
            if risc in kernels:
                limits.append(limit)
            elif limit.part == "firmware" or (
                not any(firmware_of(each) == risc for each in kernels)
                and (limit.part == "stack" or limit.name in overrides)
            ):
                limits.append(limit._replace(of_firmware=True))
    workers = {risc: kernels[risc] for risc in abi.tensix.riscs if risc in kernels}
    for risc in abi.ethernet.riscs:
        if risc in kernels:
            of_risc = _of_risc(abi, risc, firmware[firmware_of(risc)], kernels[risc])
            limits += [limit for limit in of_risc if not limit.of_firmware]
    limits += [_program(abi, workers, interface), _l1("", interface.buffers, abi.unreserved)]
    if interface.channels:
        limits.append(_l1("erisc", interface.channels, abi.ethernet.channels))
    return tuple(overridden(limits, overrides))


def overridden(limits: Iterable[Limit], overrides: Mapping[str, int]) -> Iterator[Limit]:
    """The limits as `--limit` sets them."""
    return (x._replace(limit=override_of(overrides, x.risc, x.part, x.limit)) for x in limits)


def stack_use(firmware: Linked, kernel: Linked) -> int:
    """The most stack that a RISC can use, in its firmware or in the kernel."""
    return _total(_deepest(firmware, kernel))


def _deepest(firmware: Linked, kernel: Linked) -> tuple[Term, ...]:
    assert firmware.stack, "ttc.link.limits.stack has not measured this binary"
    return max(kernel.stack, firmware.stack, key=_total)


def _of_risc(abi: Abi, risc: str, firmware: Linked, kernel: Linked) -> tuple[Limit, ...]:
    memory, room, size = abi.riscs[risc], rooms(abi, risc, firmware, kernel), firmware.load_bytes
    own = _limit(risc, "firmware", [Term("firmware", size)], memory.firmware.size)
    # Data that takes the stack's own share is over its limit already, and is not blamed twice.
    on_worker = risc in abi.tensix.riscs
    data_end = max(memory.data.start, firmware.data_end, kernel.data_end)
    left = 0 if abi.fixed_stack and on_worker else memory.data.end - data_end
    stack = _limit(risc, "stack", _deepest(firmware, kernel), max(memory.stack, left))
    text = _limit(risc, "text", *room["text"])
    return (
        own._replace(of_firmware=True, floor=size),
        text._replace(floor=size if abi.shared_regions and on_worker else 0, code_of=(risc,)),
        _limit(risc, "data", *room["data"]),
        stack._replace(floor=_total(firmware.stack)),
    )


def _program(abi: Abi, kernels: Mapping[str, Linked], interface: Interface) -> Limit:
    loaded = {} if abi.shared_regions else {r: x for r, x in kernels.items() if x.load_bytes}
    if abi.runtime == "metal":
        from ttc.link.limits.metal import program_tables  # which a native build never loads

        terms = program_tables(loaded, interface)
    else:
        terms = [Term(ARGUMENTS, aligned(interface.argument_bytes))]
    terms += [Term(risc, aligned(x.load_bytes) - x.wrapper) for risc, x in loaded.items()]
    terms.append(Term(WRAPPER, sum(x.wrapper for x in loaded.values())))
    return _limit("", "program", terms, abi.config.size)._replace(code_of=(*loaded,))


def _l1(risc: str, buffers: Sequence[Buffer], room: Region) -> Limit:
    terms = [Term(buffer.name, buffer.size) for buffer in buffers]
    end = max((buffer.address + buffer.size for buffer in buffers), default=room.start)
    terms.append(Term("alignment", end - room.start - _total(terms)))
    return _limit(risc, "l1", terms, room.size)


def _limit(risc: str, part: str, terms: Iterable[Term], capacity: int) -> Limit:
    parts = tuple(term for term in terms if term.bytes or part == "stack")
    return Limit(risc, part, _total(parts), capacity, capacity, parts)


def _total(terms: Iterable[Term]) -> int:
    return sum(term.bytes for term in terms)
