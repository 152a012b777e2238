"""Programs for a bare core, with no firmware and no compiler, that run on any back end."""

import struct

from ttc.chips import noc

RESET, ALL_HELD = 0xFFB121B0, 0x47800
STARTS = {"brisc": 0, "trisc0": 0x6000, "trisc1": 0xA000, "trisc2": 0xE000, "ncrisc": 0x12000}
RESET_BITS = {"brisc": 11, "trisc0": 12, "trisc1": 13, "trisc2": 14, "ncrisc": 18}
DONE = 0x7F0
SPIN = 0x6F  # j .


def words(*values):
    return struct.pack(f"<{len(values)}I", *(value & 0xFFFFFFFF for value in values))


def constant(register, value):
    upper = value + 0x800 & 0xFFFFF000 | register << 7 | 0x37
    return [upper, (value & 0xFFF) << 20 | register << 15 | register << 7 | 0x13]


def store(address, value):
    return [*constant(7, value), *save(address)]


def save(address):
    """From x7."""
    return [*constant(6, address), 7 << 20 | 6 << 15 | 0x2023]


def load(address):
    """Into x7."""
    return [*constant(6, address), 6 << 15 | 7 << 7 | 0x2003]


def wait_until(address, value):
    return [*constant(8, value), *load(address), 0xFE839EE3]  # bne x7, x8, .-4


def tensix(*instructions):
    return [(word << 2 | word >> 30) & 0xFFFFFFFF for word in instructions]


def finish():
    return [*store(DONE, 1), SPIN]


def start(backend, node, **programs):
    backend.write(node, RESET, words(ALL_HELD))
    backend.write(node, DONE, words(0))
    for risc, program in programs.items():
        backend.write(node, STARTS[risc], words(*program))
    backend.write(node, RESET, words(ALL_HELD - sum(1 << RESET_BITS[risc] for risc in programs)))


def run(backend, node, **programs):
    """Starts the programs, and returns once one of them has reached `finish`."""
    start(backend, node, **programs)
    for _ in range(1000):
        backend.advance(2000)
        if backend.read(node, DONE, 4) == words(1):
            return
    raise AssertionError("the program did not finish")


def worker(chip, x=0, y=0):
    return chip.noc.worker(x, y)


def request(chip, control, source, destination, length, interface=0, operand=0):
    """Each end is a node word and an address."""
    network, base = chip.noc, noc.INTERFACES[interface]
    registers = {
        network.source_node: source[0],
        noc.SOURCE_ADDRESS: source[1],
        network.destination_node: destination[0],
        noc.DESTINATION_ADDRESS: destination[1],
        noc.CONTROL: control,
        noc.LENGTH: length,
        network.operand: operand,
        network.start: 1,
    }
    return [word for at, value in registers.items() for word in store(base + at, value)]


def end(chip, address, x=0, y=0):
    return chip.noc.node_word(worker(chip, x, y)), address


def barrier(counter, count=1, interface=0):
    return wait_until(noc.INTERFACES[interface] + counter, count)
