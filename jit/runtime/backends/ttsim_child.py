"""The process that holds `libttsim.so`. It is run as a script and imports nothing of ttc.

A request is a length and a run of operations. Its reply is a length and the bytes read. ttsim ends
the process on any violation, so the host learns of one when no reply comes.
"""

import ctypes
import math
import signal
import struct
import sys
from contextlib import suppress
from itertools import count, takewhile
from typing import BinaryIO

OPERATION = struct.Struct("<BBBBIQ")  # kind, chip, x, y, size, address
LENGTH = struct.Struct("<I")
GREETING = struct.Struct("<II")  # the PCI device id, and how many chips are on PCI

READ, WRITE = 0, 1
CLOCK = 2  # run `size` clocks
ROUTE = 3  # add the chip with the mesh coordinate `size`, to which this Ethernet node is linked
UNTIL = 4  # drop what is left of the request when the clock reaches `address`

WORMHOLE, BLACKHOLE = 0x401E, 0xB140  # PCI device ids
NO_ANSWER = "no answer from chip"  # the last words of a child that gave up on one

_WORD = struct.Struct("<I")
_NO_DEVICE = 0xFFFFFFFF
_WINDOW_REGISTER = 0x1FC00000

# The queues in which Wormhole's base firmware takes requests for other chips.
_REQUESTS, _REPLIES = 0x11080, 0x11200
_WRITE_INDEX, _READ_INDEX, _ENTRIES = 0x20, 0x30, 0x40
_ENTRY = struct.Struct("<QII16x")  # target, length, flags
_SLOTS = 4  # indexes count to twice this
_BUFFERS, _BUFFER_BYTES = 0x12000, 1024
_WRITE_BLOCK, _READ_BLOCK = 0x1041, 0x1044
_POLL_CLOCKS, _MOST_POLLS = 200, 10_000


class _ClockReached(Exception):
    """The clock of an UNTIL has come."""


class PciChip:
    """A node's memory, reached as a driver reaches a card's: through a movable window in BAR0."""

    def __init__(self, library: ctypes.CDLL, device: int) -> None:
        self._read = library.libttsim_pci_mem_rd_bytes
        self._write = library.libttsim_pci_mem_wr_bytes
        for access in self._read, self._write:
            access.argtypes = [ctypes.c_uint64, ctypes.c_char_p, ctypes.c_uint32]
        config = library.libttsim_pci_config_rd32
        self.device_id: int = config(device << 3, 0) >> 16
        self._bar: int = config(device << 3, 0x10) & ~0xF | config(device << 3, 0x14) << 32
        self._window_bits = 20 if self.device_id == WORMHOLE else 21
        self._aimed_at = (-1, -1)

    def read(self, xy: int, address: int, size: int) -> bytes:
        """From the node `x + 64 * y`, a window at a time."""
        pieces = []
        while size:
            physical, room = self._aim(xy, address)
            piece = ctypes.create_string_buffer(min(size, room))
            self._read(physical, piece, len(piece))
            pieces.append(piece.raw)
            address, size = address + len(piece), size - len(piece)
        return b"".join(pieces)

    def write(self, xy: int, address: int, data: bytes) -> None:
        """To the node `x + 64 * y`, a window at a time."""
        while data:
            physical, room = self._aim(xy, address)
            self._write(physical, data, min(len(data), room))
            address, data = address + room, data[room:]

    def _aim(self, xy: int, address: int) -> tuple[int, int]:
        """Move the window over an address. Gives its BAR address, and the bytes that follow."""
        page, offset = divmod(address, 1 << self._window_bits)
        if self._aimed_at != (xy, page):
            self._aimed_at = xy, page
            register = self._bar + _WINDOW_REGISTER
            if self.device_id == WORMHOLE:
                self._write(register, struct.pack("<Q", xy << 16 | page), 8)
            else:
                for index, word in enumerate((page, xy << 11, 0)):
                    self._write(register + 4 * index, _WORD.pack(word), 4)
        return self._bar + offset, (1 << self._window_bits) - offset


class FarChip:
    """A Wormhole that is not on PCI. The base firmware at both ends of a link passes each access
    on, a block at a time, so the clock runs until it has."""

    def __init__(self, simulator: "Simulator", near: int, gateway: int, coordinate: int) -> None:
        self._simulator, self._number = simulator, len(simulator.chips)
        self._near, self._gateway, self._coordinate = simulator.chips[near], gateway, coordinate

    def read(self, xy: int, address: int, size: int) -> bytes:
        """From the node `x + 64 * y`."""
        if skew := address % _WORD.size:  # the base firmware copies words
            return self.read(xy, address - skew, size + skew)[skew:]
        pieces = []
        for start in range(0, size, _BUFFER_BYTES):
            length = min(size - start, _BUFFER_BYTES)
            self._request(_READ_BLOCK, xy, address + start, length)
            index = self._word(_REPLIES + _READ_INDEX)
            pieces.append(self._near.read(self._gateway, _buffer(index), length))
            self._step_index(_REPLIES + _READ_INDEX, index)
        return b"".join(pieces)

    def write(self, xy: int, address: int, data: bytes) -> None:
        """To the node `x + 64 * y`."""
        if skew := address % _WORD.size:
            address, data = address - skew, self.read(xy, address - skew, skew) + data
        for start in range(0, len(data), _BUFFER_BYTES):
            block = data[start : start + _BUFFER_BYTES]
            self._near.write(self._gateway, _buffer(self._word(_REQUESTS + _WRITE_INDEX)), block)
            self._request(_WRITE_BLOCK, xy, address + start, len(block))

    def _request(self, flags: int, xy: int, address: int, length: int) -> None:
        index = self._word(_REQUESTS + _WRITE_INDEX)
        entry = _ENTRY.pack(self._coordinate << 48 | xy << 36 | address, length, flags)
        self._near.write(self._gateway, _REQUESTS + _ENTRIES + index % _SLOTS * _ENTRY.size, entry)
        self._step_index(_REQUESTS + _WRITE_INDEX, index)
        for polls in range(_MOST_POLLS):
            if self._word(_REQUESTS + _READ_INDEX) != index:
                if polls:  # ttsim starts our firmware wherever the base firmware is: let it finish
                    self._simulator.run(_POLL_CLOCKS)
                return
            self._simulator.run(_POLL_CLOCKS)
        print(NO_ANSWER, self._number, flush=True)
        sys.exit(1)

    def _word(self, address: int) -> int:
        return int.from_bytes(self._near.read(self._gateway, address, 4), "little")

    def _step_index(self, address: int, index: int) -> None:
        self._near.write(self._gateway, address, _WORD.pack((index + 1) % (2 * _SLOTS)))


def _buffer(index: int) -> int:
    return _BUFFERS + index % _SLOTS * _BUFFER_BYTES


class Simulator:
    """The library's chips, which have one clock. One run of it may take `seconds`."""

    def __init__(self, path: str, seconds: float) -> None:
        self._library = library = ctypes.CDLL(path)
        config = library.libttsim_pci_config_rd32
        config.restype = ctypes.c_uint32
        library.libttsim_init()
        devices = takewhile(lambda device: config(device << 3, 0) != _NO_DEVICE, count())
        on_pci = [PciChip(library, device) for device in devices]
        self.greeting = GREETING.pack(on_pci[0].device_id, len(on_pci))
        self.chips: list[PciChip | FarChip] = [*on_pci]
        self._seconds, self._now, self._until = seconds, 0, math.inf

    def run(self, clocks: int) -> None:
        """Let clocks pass on every chip."""
        clocks = int(min(clocks, self._until - self._now))
        # One clock lasts as long as Tensix instructions retire, which can be for ever.
        # SIGALRM has no handler here, so it ends the process.
        signal.setitimer(signal.ITIMER_REAL, self._seconds)
        self._library.libttsim_clock(clocks)
        signal.setitimer(signal.ITIMER_REAL, 0)
        self._now += clocks
        if self._now == self._until:
            raise _ClockReached

    def perform(self, request: bytes) -> bytes:
        """Carry out a request's operations, and give the bytes that they read."""
        position, output, self._until = 0, [], math.inf
        with suppress(_ClockReached):
            while position < len(request) and self._now < self._until:
                kind, chip, x, y, size, address = OPERATION.unpack_from(request, position)
                position += OPERATION.size
                if kind == READ:
                    output.append(self.chips[chip].read(x + 64 * y, address, size))
                elif kind == WRITE:
                    self.chips[chip].write(x + 64 * y, address, request[position : position + size])
                    position += size
                elif kind == CLOCK:
                    self.run(size)
                elif kind == ROUTE:
                    self.chips.append(FarChip(self, chip, x + 64 * y, size))
                else:
                    self._until = address
        return b"".join(output)


def serve(simulator: Simulator, requests: BinaryIO, replies: BinaryIO) -> None:
    """Greet the host, and answer its requests until it goes."""
    reply = simulator.greeting
    while True:
        replies.write(LENGTH.pack(len(reply)) + reply)
        replies.flush()
        if not (header := requests.read(LENGTH.size)):
            return
        reply = simulator.perform(requests.read(LENGTH.unpack(header)[0]))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the host has gone: leave without a traceback
    with open(int(sys.argv[3]), "wb") as reply_pipe:
        serve(Simulator(sys.argv[1], float(sys.argv[2])), sys.stdin.buffer, reply_pipe)
