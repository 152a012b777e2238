"""The options that the front end sees."""

from typing import NamedTuple

from ttc.abi.archs import abi_of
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
    runtime: str = "native"
    l1_base: int | None = None

    @property
    def abi(self) -> Abi:
        """What the kernel may assume of its host."""
        return abi_of(self.arch, self.runtime, self.l1_base)
