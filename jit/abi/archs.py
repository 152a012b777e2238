"""What --arch may name: each chip, and Wormhole under the tighter limits of 2024."""

from functools import cache

from ttc.abi.model import Abi
from ttc.abi.native.memory_map import LAYOUTS, WORMHOLE_2024, native_abi
from ttc.chips.chip import CHIPS, WORMHOLE

ARCHS = {name: native_abi(name, chip, LAYOUTS[chip.family]) for name, chip in CHIPS.items()}
ARCHS["wormhole-2024"] = native_abi("wormhole-2024", WORMHOLE, WORMHOLE_2024)


@cache
def abi_of(arch: str, runtime: str, l1_base: int | None) -> Abi:
    """The ABI that the options name."""
    if runtime == "metal":
        from ttc.abi.metal.memory_map import metal_abi  # which a native build never loads

        return metal_abi(CHIPS[arch], l1_base)
    return {"native": ARCHS}[runtime][arch]
