"""The process that holds `libttsim.so`. It is run as a script and imports nothing of ttc.

A request is a length and a run of operations. Its reply is a length and the bytes read. ttsim ends
the process on any violation, so the host learns of one when no reply comes.
"""

import ctypes
import signal
import struct
import sys
from typing import BinaryIO

OPERATION = struct.Struct("<BBBxIQ")  # kind, x, y, size (or clocks), address (or milliseconds)
LENGTH = struct.Struct("<I")
READ, WRITE, CLOCK = range(3)

WORMHOLE, BLACKHOLE = 0x401E, 0xB140  # PCI device ids
_WINDOW_REGISTER = 0x1FC00000


class Simulator:
    """A node's memory, reached as a driver reaches a card's: through a movable window in BAR0."""

    def __init__(self, path: str) -> None:
        library = ctypes.CDLL(path)
        self._read = library.libttsim_pci_mem_rd_bytes
        self._write = library.libttsim_pci_mem_wr_bytes
        for access in self._read, self._write:
            access.argtypes = [ctypes.c_uint64, ctypes.c_char_p, ctypes.c_uint32]
        self.clock = library.libttsim_clock
        config = library.libttsim_pci_config_rd32
        config.restype = ctypes.c_uint32
        library.libttsim_init()
        self.device_id: int = config(0, 0) >> 16
        self._bar: int = config(0, 0x10) & ~0xF | config(0, 0x14) << 32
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
                    self._write(register + 4 * index, struct.pack("<I", word), 4)
        return self._bar + offset, (1 << self._window_bits) - offset


def perform(simulator: Simulator, request: bytes) -> bytes:
    """Carry out a request's operations, and give the bytes that they read."""
    position, output = 0, []
    while position < len(request):
        kind, x, y, size, address = OPERATION.unpack_from(request, position)
        position += OPERATION.size
        if kind == READ:
            output.append(simulator.read(x + 64 * y, address, size))
        elif kind == WRITE:
            simulator.write(x + 64 * y, address, request[position : position + size])
            position += size
        else:
            # One clock lasts as long as Tensix instructions retire, which can be for ever.
            # SIGALRM has no handler here, so it ends the process.
            signal.setitimer(signal.ITIMER_REAL, address / 1000)
            simulator.clock(size)
            signal.setitimer(signal.ITIMER_REAL, 0)
    return b"".join(output)


def serve(simulator: Simulator, requests: BinaryIO, replies: BinaryIO) -> None:
    """Greet the host with the chip's id, and answer its requests until it goes."""
    reply = LENGTH.pack(simulator.device_id)
    while True:
        replies.write(LENGTH.pack(len(reply)) + reply)
        replies.flush()
        if not (header := requests.read(LENGTH.size)):
            return
        reply = perform(simulator, requests.read(LENGTH.unpack(header)[0]))


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # the host has gone: leave without a traceback
    with open(int(sys.argv[2]), "wb") as reply_pipe:
        serve(Simulator(sys.argv[1]), sys.stdin.buffer, reply_pipe)
