"""How reports name a variant, and what it is built for."""

from collections.abc import Mapping


def label(kernel: str, consts: Mapping[str, object]) -> str:
    """A variant's name in reports, such as `add[DEPTH=2]`."""
    values = ", ".join(f"{name}={value}" for name, value in consts.items())
    return f"{kernel}[{values}]" if values else kernel


def host_label(arch: str, runtime: str | None) -> str:
    """Such as `wormhole`, or `wormhole under tt-metal`."""
    return f"{arch} under tt-metal" if runtime == "metal" else arch
