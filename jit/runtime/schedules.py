"""One launch under several schedules, to find results that depend on timing.

Each further schedule runs on a simulator of its own, from a copy of the launch's tensors. So a
device opened with that seed alone does exactly the same.
"""

from collections.abc import Mapping
from itertools import product

import numpy as np

from ttc.diagnostics import Diagnostic, Error, ExitStatus, Span
from ttc.runtime.launch import Launch, Operand
from ttc.runtime.machine import Machine, open_machines
from ttc.runtime.memory.allocator import Allocation
from ttc.runtime.memory.storage import Storage
from ttc.runtime.settings import Settings
from ttc.runtime.supervisor import Supervisor


def run_schedules(
    supervisor: Supervisor,
    launch: Launch,
    addressed: Mapping[Allocation, Storage],
    settings: Settings,
) -> None:
    """Run under `supervisor`, with the first seed, then insist on the same bytes from the rest."""
    seeds = range(settings.seed, settings.seed + settings.schedules)
    given = set(launch.tensors)
    others = ((each, storage) for each, storage in addressed.items() if each not in given)
    operands = [*launch.operands, *(Operand(str(x.owner), storage, x) for x, storage in others)]
    pieces = list(product(launch.places, operands))
    before = [_read(supervisor.machines[place], operand) for place, operand in pieces]
    supervisor.run(launch)
    expected = [_read(supervisor.machines[place], operand) for place, operand in pieces]
    for seed in seeds[1:]:
        reseeded = settings._replace(seed=seed)
        machines = open_machines(supervisor.machines[0].abi, reseeded)
        try:
            for (place, operand), banks in zip(pieces, before, strict=True):
                starts = operand.storage.starts(operand.allocation.region.start)
                for start, data in zip(starts, banks, strict=True):
                    machines[place].backend.write(*start, data)
            Supervisor(machines, supervisor.firmware, reseeded).run(launch)
            for (place, operand), banks in zip(pieces, expected, strict=True):
                if (found := _read(machines[place], operand)) != banks:
                    name = f"{operand.name} on chip {place}" if settings.chips else operand.name
                    raise _race(launch, operand._replace(name=name), {seeds[0]: banks, seed: found})
        except Error as error:
            note = f"this is schedule {seed}: replay it with `--seed {seed}`, or `seed={seed}`"
            diagnostic = error.diagnostic._replace(notes=(*error.diagnostic.notes, note))
            raise Error(diagnostic, error.status) from None
        finally:
            for machine in machines:
                machine.backend.close()


def _read(machine: Machine, operand: Operand) -> list[bytes]:
    starts = operand.storage.starts(operand.allocation.region.start)
    return [machine.backend.read(*start, operand.storage.bank_bytes) for start in starts]


def _race(launch: Launch, operand: Operand, by_seed: dict[int, list[bytes]]) -> Error:
    seeds = list(by_seed)
    first, second = (
        operand.storage.gather(np.frombuffer(b"".join(banks), np.uint8))
        for banks in by_seed.values()
    )
    indices = np.argwhere(first.view(np.uint32) != second.view(np.uint32))
    note = "they differ only in the padding"
    if len(indices):
        index = tuple(map(int, indices[0]))
        note = (
            f"{len(indices):,} of {first.size:,} elements differ; the first, at {list(index)}, "
            f"is {first[index]} under schedule {seeds[0]} and {second[index]} under {seeds[1]}"
        )
    variant = launch.variant
    message = f"what `{variant.kernel}` leaves in {operand.name} depends on timing"
    help = (
        "look for two cores that write one address, or a read that no semaphore puts after a write"
    )
    span = Span(variant.target.path, variant.interface.line)
    return Error(Diagnostic("E0832", message, span, help, (note,)), ExitStatus.FAULT)
