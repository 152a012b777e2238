"""Every limit that a build is held to, each as a sum of named terms.

This module runs on every cache hit, so it only adds up what the linker has measured.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ttc.abi.model import Abi
from ttc.chips.chip import L1_ALIGNMENT
from ttc.ir.interface import Interface
from ttc.link.limits.capacity import rooms
from ttc.link.linked import Linked, Term

_NO_KERNEL = Linked(b"", 0, 0, 0, 0, {}, {}, None, None)


class Limit(NamedTuple):
    """Used equal to the limit fits."""

    name: str
    used: int
    limit: int
    capacity: int = 1 << 32  # what the chip really has room for, whatever --limit says
    terms: tuple[Term, ...] = ()  # they add up to `used`

    @property
    def free(self) -> int:
        return self.limit - self.used


def check_limits(
    abi: Abi,
    firmware: Mapping[str, Linked],
    kernels: Mapping[str, Linked],
    interface: Interface,
    overrides: Mapping[str, int],
) -> tuple[Limit, ...]:
    limits: list[Limit] = []
    for risc, below in firmware.items():
        kernel = kernels.get(risc, _NO_KERNEL)
        terms = [Term("firmware", below.image)]
        limits.append(_limit(f"{risc}.firmware", terms, abi.riscs[risc].firmware.size, overrides))
        for part, room in rooms(abi, risc, below, kernel).items():
            if risc in kernels or f"{risc}.{part}" in overrides:
                limits.append(_limit(f"{risc}.{part}", *room, overrides))
        limits.append(_stack_limit(abi, risc, below, kernel, overrides))
    return (
        *limits,
        _program_limit(abi, kernels, interface, overrides),
        _l1(abi, interface, overrides),
    )


def stack_use(firmware: Linked, kernel: Linked) -> int:
    return _total(_deepest(firmware, kernel))


def _deepest(firmware: Linked, kernel: Linked) -> tuple[Term, ...]:
    assert firmware.stack, "ttc.link.limits.stack has not measured this binary"
    return max(kernel.stack, firmware.stack, key=_total)


def _stack_limit(
    abi: Abi, risc: str, firmware: Linked, kernel: Linked, overrides: Mapping[str, int]
) -> Limit:
    """Data that takes the stack's own share is over its limit already, and is not blamed twice."""
    memory = abi.riscs[risc]
    left = 0 if abi.fixed_stack else memory.data.end - max(firmware.data_end, kernel.data_end)
    return _limit(f"{risc}.stack", _deepest(firmware, kernel), max(memory.stack, left), overrides)


def _program_limit(
    abi: Abi, kernels: Mapping[str, Linked], interface: Interface, overrides: Mapping[str, int]
) -> Limit:
    sizes = {"run-time arguments": interface.argument_bytes}
    if not abi.shared_regions:
        sizes |= {risc: kernel.image for risc, kernel in kernels.items()}
    terms = [Term(label, size + -size % L1_ALIGNMENT) for label, size in sizes.items()]
    return _limit("program", terms, abi.config.size, overrides)


def _l1(abi: Abi, interface: Interface, overrides: Mapping[str, int]) -> Limit:
    terms = [Term(buffer.name, buffer.size) for buffer in interface.buffers]
    end = max((b.address + b.size for b in interface.buffers), default=abi.unreserved.start)
    terms.append(Term("alignment", end - abi.unreserved.start - _total(terms)))
    return _limit("l1", terms, abi.unreserved.size, overrides)


def _limit(name: str, terms: Iterable[Term], capacity: int, overrides: Mapping[str, int]) -> Limit:
    parts = tuple(term for term in terms if term.bytes or name.endswith(".stack"))
    return Limit(name, _total(parts), overrides.get(name, capacity), capacity, parts)


def _total(terms: Iterable[Term]) -> int:
    return sum(term.bytes for term in terms)
