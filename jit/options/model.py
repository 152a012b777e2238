"""Everything that decides a build, beside the source. `table` describes each option."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ttc.abi.archs import abi_of
from ttc.abi.model import Abi
from ttc.options.compiling import CompileOptions
from ttc.options.labels import host_label
from ttc.options.selector import Selector
from ttc.options.table import OPTIONS, Key, check_host, split_location
from ttc.support import environment


class Options(NamedTuple):
    """Parsed and checked. What a user gives comes in through `from_environment`."""

    arch: str = "wormhole"
    consts: Mapping[str, object] = {}
    """Pinned constants: Python values, formats, or the text after `-D NAME=`."""
    sweep: bool = False
    profile: Selector = Selector("off")
    profile_sync: bool = False
    watcher: bool = False
    dprint: bool = False
    fit: bool = False
    roll: tuple[str, ...] = ()
    """Unrolled loops to keep as loops, each as FILE:LINE."""
    outline: tuple[str, ...] = ()
    limits: Mapping[str, int] = {}
    linker_script: str | None = None
    runtime: str = "native"
    l1_base: int | None = None
    """Under tt-metal, the address of the first circular buffer. None for ttnn's usual one."""

    @classmethod
    def from_environment(cls, **given: Any) -> "Options":
        """Options as users give them. The environment decides what is left out, or is None."""
        fields: dict[str, Any] = {
            "watcher": environment.WATCHER.is_on,
            "dprint": bool(environment.DPRINT_CORES.text or environment.DPRINT_ETH_CORES.text),
            **{name: OPTIONS[name].read(x) for name, x in given.items() if x is not None},
        }
        fields["profile"] = fields.get("profile") or Selector.chosen(None)
        options = cls(**fields)
        check_host(options.arch, options.runtime, options.l1_base, options.linker_script)
        return options

    @property
    def abi(self) -> Abi:
        """What the kernel may assume of its host."""
        return abi_of(self.arch, self.runtime, self.l1_base)

    @property
    def host(self) -> str:
        """For reports: the chip, and whose firmware it runs if that is not ttc's."""
        return host_label(self.arch, self.runtime)

    def exact(self) -> "Options":
        """With constants whose `repr` can be a key. NumPy and PyTorch round theirs."""
        return self._replace(consts={name: plain(value) for name, value in self.consts.items()})

    def for_front_end(self) -> CompileOptions:
        """The options that change the code, in an order that does not depend on the user's."""
        fields = {name: getattr(self, name) for name in CompileOptions._fields}
        fields["roll"] = tuple(sorted(set(map(split_location, self.roll))))
        fields["outline"] = tuple(sorted(set(self.outline)))
        return CompileOptions(**fields)

    def inputs(self, key: Key) -> dict[str, str]:
        """What the options add to one cache key."""
        chosen = (option for option in OPTIONS.values() if option.key == key)
        return {k: v for x in chosen for k, v in x.inputs(getattr(self, x.name)).items()}

    def arguments(self) -> list[str]:
        """The words of a command line that give these options."""
        changed = (x for x in self._fields if getattr(self, x) != self._field_defaults[x])
        return [word for name in changed for word in OPTIONS[name].words(getattr(self, name))]


def plain(value: Any) -> object:
    """A constant in Python's own types, whose `repr` loses nothing."""
    if type(value) in (list, tuple):
        return tuple(map(plain, value))
    return value.item() if hasattr(value, "item") and not getattr(value, "shape", ()) else value
