"""Every environment variable that ttc reads. No other module looks at the environment.

docs/environment.md says what each one means.
"""

import os
from typing import NamedTuple

_OFF = ("", "0", "false", "off")


class Variable(NamedTuple):
    """One variable, which is read afresh each time."""

    name: str

    @property
    def text(self) -> str:
        """Empty if it is not set."""
        return os.environ.get(self.name, "").strip()

    @property
    def is_on(self) -> bool:
        """Whether it is set to anything that does not mean off."""
        return self.text.lower() not in _OFF


def for_child(**changes: str) -> dict[str, str]:
    """This process's environment, for another."""
    return {**os.environ, **changes}


# ttc's own.
CACHE_DIR = Variable("TTC_CACHE_DIR")
CACHE_SIZE = Variable("TTC_CACHE_SIZE")
PROFILE = Variable("TTC_PROFILE")

# tt-metal's, which mean here what they mean there.
DEVICE_PROFILER = Variable("TT_METAL_DEVICE_PROFILER")
DPRINT_CHIPS = Variable("TT_METAL_DPRINT_CHIPS")
DPRINT_CORES = Variable("TT_METAL_DPRINT_CORES")
DPRINT_ETH_CORES = Variable("TT_METAL_DPRINT_ETH_CORES")
DPRINT_FILE = Variable("TT_METAL_DPRINT_FILE")
DPRINT_ONE_FILE_PER_RISC = Variable("TT_METAL_DPRINT_ONE_FILE_PER_RISC")
DPRINT_PREPEND = Variable("TT_METAL_DPRINT_PREPEND_DEVICE_CORE_RISC")
DPRINT_RISCVS = Variable("TT_METAL_DPRINT_RISCVS")
LOGS_PATH = Variable("TT_METAL_LOGS_PATH")
PROFILER_DIR = Variable("TT_METAL_PROFILER_DIR")
SIMULATOR = Variable("TT_METAL_SIMULATOR")
WATCHER = Variable("TT_METAL_WATCHER")
WATCHER_APPEND = Variable("TT_METAL_WATCHER_APPEND")

# ttsim's.
TTSIM_ROUTING = Variable("TTSIM_ETH_FW_ROUTING")

# The terminal's, the desktop's and GitHub's.
COLUMNS = Variable("COLUMNS")
FORCE_COLOR = Variable("FORCE_COLOR")
NO_COLOR = Variable("NO_COLOR")
TERM = Variable("TERM")
XDG_CACHE_HOME = Variable("XDG_CACHE_HOME")
GITHUB_ACTIONS = Variable("GITHUB_ACTIONS")
GITHUB_STEP_SUMMARY = Variable("GITHUB_STEP_SUMMARY")

# What pre-commit tells its hooks.
PRE_COMMIT = Variable("PRE_COMMIT")
PUSHED = Variable("PRE_COMMIT_TO_REF")
PUSHED_BRANCH = Variable("PRE_COMMIT_LOCAL_BRANCH")
