"""Checking what `open_device` or `open_mesh` is given, and opening the back end that it names."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import NamedTuple

from ttc.chips.chip import Chip
from ttc.diagnostics import suggest
from ttc.runtime.backend import DEFAULT_TIMEOUT, Backend
from ttc.runtime.caller import refuse
from ttc.support import environment

BACKENDS = ("sim", "ttsim", "umd")
MAX_CHIPS = 32
MAX_SCHEDULES = 10_000
MAX_SEED = (1 << 32) - 1


class Settings(NamedTuple):
    """How a device runs its kernels, apart from how it builds them."""

    backend: str | Callable[[Chip], Backend] | None = None  # tests bring their own
    seed: int = 0
    timeout: float | None = None
    schedules: int = 1
    print_cores: str | None = None
    logs_only_faults: bool = False  # the watcher writes its log only when something goes wrong
    strict: bool | None = None  # by default, with the watcher
    chips: int | None = None  # of a mesh; None for a lone device
    max_cycles: int | None = None  # that the host waits for one launch

    def checked(self, watcher: bool = False) -> "Settings":
        """With the back end, the time limit and strict mode decided."""
        backend = self.backend or ("ttsim" if environment.SIMULATOR.text else "sim")
        if not callable(backend) and backend not in BACKENDS:
            help = suggest(str(backend), BACKENDS) or f"choose from {', '.join(BACKENDS)}"
            refuse("E0800", f"there is no back end called `{backend}`", help)
        seed = _check_number("seed", self.seed, 0, MAX_SEED)
        schedules = _check_number("schedules", self.schedules, 1, MAX_SCHEDULES)
        if schedules > 1 and backend != "sim":
            refuse("E0800", "only the `sim` back end can vary its schedule", "choose that back end")
        if self.strict not in (None, False, True):
            refuse("E0800", f"`strict` cannot be {self.strict!r:.80}", "give True or False")
        if self.strict and backend != "sim":
            refuse("E0800", "only the `sim` back end has a strict mode", "choose that back end")
        strict = ((watcher and backend == "sim") or None) if self.strict is None else self.strict
        timeout = self.timeout
        if timeout is None:
            timeout = None if backend == "sim" else DEFAULT_TIMEOUT
        elif not (isinstance(timeout, int | float) and timeout > 0):
            refuse(
                "E0800",
                f"the timeout cannot be {timeout!r:.80}",
                "give a positive number of seconds",
            )
        chips = None if self.chips is None else check_chips(self.chips)
        if chips and backend not in ("sim", "ttsim"):
            message = f"the `{backend}` back end cannot open a mesh: none has been tried on cards"
            refuse("E0850", message, "use `sim` or `ttsim`; `ttc.open_device` opens one card")
        decided = self._replace(backend=backend, timeout=timeout, strict=strict)
        return decided._replace(seed=seed, schedules=schedules, chips=chips)

    @property
    def backend_name(self) -> str:
        """As records and messages give it."""
        return str(getattr(self.backend, "__name__", self.backend)).lower()

    @property
    def is_simulated(self) -> bool:
        """Whether times are estimates, and memory starts as zeros."""
        return self.backend != "umd" or bool(environment.SIMULATOR.text)

    def open_backend(self, chip: Chip) -> Backend:
        """Each is imported only when chosen: `sim` brings LLVM, and `umd` is an extra."""
        if callable(self.backend):
            return self.backend(chip)
        if self.backend == "ttsim":
            from ttc.runtime.backends.ttsim import Ttsim

            return Ttsim(chip, self.timeout or DEFAULT_TIMEOUT)
        if self.backend == "umd":
            from ttc.runtime.backends.umd import Umd

            return Umd(chip)
        from ttc.runtime.backends.sim import SimBackend

        return SimBackend(chip, self.seed, bool(self.strict))

    def open_mesh(self, chip: Chip, count: int) -> Sequence[Backend]:
        """A back end for each chip, in the simulator's own order."""
        if self.backend == "ttsim":
            from ttc.runtime.backends.ttsim import TtsimMesh

            return TtsimMesh(chip, count, self.timeout or DEFAULT_TIMEOUT).chips
        from ttc.runtime.backends.sim import SimMesh

        return SimMesh(chip, count, self.seed, bool(self.strict)).chips


def check_switches(watcher: object, dprint: object) -> None:
    """Refuse values of these options of `open_device` that mean nothing."""
    if watcher not in (None, False, True):
        refuse("E0800", f"`watcher` cannot be {watcher!r:.80}", "give True or False")
    if not isinstance(dprint, str) and dprint not in (None, False, True):
        help = 'give True, False, or cores as text, such as "(0,0),(1,1)"'
        refuse("E0800", f"`dprint` cannot be {dprint!r:.80}", help)


def check_chips(chips: object) -> int:
    """Refuse a number of chips that no mesh has."""
    if not (isinstance(chips, Integral) and 2 <= int(chips) <= MAX_CHIPS):
        help = "`ttc.open_device` opens one chip" if chips == 1 else None
        refuse("E0850", f"a mesh has 2 to {MAX_CHIPS} chips, not {chips!r:.80}", help)
    return int(chips)


def _check_number(name: str, value: object, lowest: int, highest: int) -> int:
    if not (isinstance(value, Integral) and lowest <= int(value) <= highest):
        help = f"give an integer from {lowest} to {highest:,}"
        refuse("E0800", f"`{name}` cannot be {value!r:.80}", help)
    return int(value)
