"""How reports name a variant."""

from collections.abc import Mapping


def label(kernel: str, consts: Mapping[str, object]) -> str:
    """A variant's name in reports, such as `add[DEPTH=2]`."""
    values = ", ".join(f"{name}={value}" for name, value in consts.items())
    return f"{kernel}[{values}]" if values else kernel
