"""What a store keeps of a variant for people to read."""

from typing import Any, NamedTuple

from ttc.cache.keys import Inputs
from ttc.chips.chip import KERNEL_RISCS
from ttc.link.limits.model import Limit


class Summary(NamedTuple):
    """The readable part of a variant's manifest."""

    kernel: str
    file: str
    """Where it was first built from. This is no input: a copy elsewhere is a hit."""
    arch: str
    consts: dict[str, Any]
    options: dict[str, Any]
    """As it was first asked for, so that it can be built again."""
    inputs: Inputs
    bytes: dict[str, int]
    """Text and data, by RISC."""
    limits: dict[str, tuple[int, int]]
    """Used and limit, by name."""

    @classmethod
    def from_record(cls, record: Any) -> "Summary":
        """Other versions of ttc share the store, so nothing about a record is taken on trust."""
        try:
            if not record["bytes"].keys() <= {*KERNEL_RISCS}:  # they become names of files
                raise ValueError
            return cls(
                str(record["kernel"]),
                str(record["file"]),
                str(record["arch"]),
                dict(record["consts"].items()),
                dict(record["options"].items()),
                {label: str(value) for label, value in record["inputs"].items()},
                {risc: int(size) for risc, size in record["bytes"].items()},
                {name: (int(used), int(most)) for name, (used, most) in record["limits"].items()},
            )
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError):
            raise ValueError("not a variant's record") from None

    @property
    def runtime(self) -> str:
        """An entry that does not say is from before there was a choice."""
        return self.inputs.get("--runtime", "native")

    def checked_limits(self) -> list[Limit]:
        """`limits` as records. Those of a RISC that has no kernel are its firmware's."""
        limits = (Limit.named(name, *figures) for name, figures in self.limits.items())
        kernels = {"", *self.bytes}
        return [
            x if x.risc in kernels or x.name.endswith(".l1") else x._replace(of_firmware=True)
            for x in limits
        ]
