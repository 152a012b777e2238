"""The options that the front end sees."""

from typing import NamedTuple

from ttc.abi.archs import ARCHS
from ttc.abi.model import Abi

REPEATED_CODE = "repeated-code"
"""What --outline takes, beside a helper's name, to have every repeated run of code shared."""


class CompileOptions(NamedTuple):
    """Whatever changes the code that a kernel compiles to, beside its source and its constants."""

    arch: str = "wormhole"
    watcher: bool = False
    dprint: bool = False
    roll: tuple[tuple[str, int], ...] = ()  # (file, line): a file matches by its last components
    outline: tuple[str, ...] = ()  # names of helpers

    @property
    def abi(self) -> Abi:
        return ARCHS[self.arch]
