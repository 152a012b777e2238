"""How to read a toolchain's frames: whose code each is, and what it is for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ttc.ir.linkage import ASSERT_FRAME, LIBRARY_PREFIX, PRINT_FRAME, SET_UP_FRAME
from ttc.link.unit import Frame
from ttc.size.read.binary import Binary
from ttc.size.read.metal import RISC_FOLDERS
from ttc.size.read.wrapper import is_generated
from ttc.support.text_enum import TextEnum


class Kind(TextEnum):
    """What some bytes are for."""

    KERNEL = "kernel"
    LIBRARY = "library"
    SET_UP = "engine set-up"
    ZONES = "zones"
    ASSERTS = "asserts"
    PRINTS = "prints"
    OUTLINED = "outlined code"
    DATA = "data"
    PADDING = "padding"
    FIRMWARE = "firmware"
    WRAPPER = "wrapper"


PURPOSE_FRAMES = {ASSERT_FRAME: Kind.ASSERTS, PRINT_FRAME: Kind.PRINTS, SET_UP_FRAME: Kind.SET_UP}


class Conventions(NamedTuple):
    """The patterns for one toolchain."""

    library: re.Pattern[str]  # found in the names of files that are not the user's
    purposes: tuple[tuple[re.Pattern[str], Kind], ...] = ()  # found in "file function"

    def is_users(self, frame: Frame) -> bool:
        """Whether a frame is in the user's own source."""
        return frame.function not in PURPOSE_FRAMES and not self.library.search(frame.file)

    def user_depth(self, chain: Sequence[Frame]) -> int:
        """How many frames lead down to the innermost line of the user's; 0 if there is none."""
        depths = range(len(chain), 0, -1)
        return next((n for n in depths if chain[n - 1].line and self.is_users(chain[n - 1])), 0)

    def purpose(self, frame: Frame) -> Kind | None:
        """What the code beneath a frame is for, if the frame says."""
        if frame.function in PURPOSE_FRAMES or self.is_users(frame):
            return PURPOSE_FRAMES.get(frame.function)
        text = f"{frame.file} {frame.function}"
        return next((kind for pattern, kind in self.purposes if pattern.search(text)), None)


_TTC_KERNEL = Conventions(re.compile(f"^{LIBRARY_PREFIX}"))
_TTC_FIRMWARE = Conventions(re.compile(f"^{LIBRARY_PREFIX}lib/"))

_DATA_MOVERS = {risc for risc in RISC_FOLDERS if not risc.startswith("trisc")}
_TOOLCHAIN = r"/sfpi/|^/usr/include/|/include/c\+\+/|/lib/gcc/|<artificial>$"
_WATCHER_HEADERS = "assert|sanitize|waypoint|watcher|stack_usage|pause|ring_buffer|noc_zero_guard"
_INSTRUMENTS = (
    (re.compile(r"/kernel_profiler\w*\.hpp |/profiler/\w+\.hpp "), Kind.ZONES),
    (re.compile(r"/(dprint|device_print)\w*\.h "), Kind.PRINTS),
    (re.compile(rf"/debug/({_WATCHER_HEADERS})\w*\.h "), Kind.ASSERTS),
)
_SET_UP = re.compile(r" [^(]*(_(un)?init(?![a-z])|\binit_|hw_configure|hw_startup|reconfig)")
_METAL_KERNEL = Conventions(
    re.compile(
        r"tt_metal/(hw|fabric/hw|include|third_party|tools|hostdevcommon|api)/|tt[-_]llk"
        rf"|/chlkc_(list|descriptors)\.h$|{_TOOLCHAIN}"
    ),
    _INSTRUMENTS,
)
_METAL_COMPUTE = _METAL_KERNEL._replace(purposes=(*_INSTRUMENTS, (_SET_UP, Kind.SET_UP)))
# All of tt-metal's firmware is under hw/, so there the headers are the library.
_METAL_FIRMWARE = Conventions(re.compile(rf"\.h(pp)?$|{_TOOLCHAIN}"), _INSTRUMENTS)


def conventions_of(binary: Binary) -> Conventions:
    """Those of the toolchain that made a binary."""
    if is_generated(binary):
        return _TTC_KERNEL
    if binary.notes:
        return _TTC_FIRMWARE if binary.firmware else _TTC_KERNEL
    if binary.firmware:
        return _METAL_FIRMWARE
    return _METAL_KERNEL if binary.risc in _DATA_MOVERS else _METAL_COMPUTE
