"""Which ABI a device of ttnn's has, or why ttc cannot serve it."""

from typing import Any, NoReturn

import ttnn

from ttc.abi.archs import abi_of
from ttc.abi.model import Abi
from ttc.diagnostics import Diagnostic, Error
from ttc.runtime.caller import caller

_ARCHS = {"WORMHOLE_B0": "wormhole", "BLACKHOLE": "blackhole"}


def is_open(device: Any) -> bool:
    """ttnn has no way to ask, and logs this one's failure. So ask only when in doubt."""
    try:
        ttnn.get_allocator_base_address(device, ttnn.BufferType.L1)
    except RuntimeError:
        return False
    return True


def require_open(device: Any) -> None:
    """The tensors of a closed device still look allocated."""
    if not is_open(device):
        message = "these tensors are on a device that ttnn has closed"
        raise Error(Diagnostic("E0824", message, caller(), "make them again on an open one"))


def abi_of_device(device: Any) -> Abi:
    """With the grid that the device has."""
    require_open(device)
    if (chips := device.get_num_devices()) != 1:
        help = "open one chip, or put the tensors on a 1x1 mesh from `create_submesh`"
        _refuse(f"these tensors are on a mesh of {chips} chips, and ttc launches on one", help)
    if (arch := _ARCHS.get(device.arch().name)) is None:
        _refuse(f"ttc has no code for {device.arch().name}", "it builds for Wormhole and Blackhole")
    abi = abi_of(arch, "metal", ttnn.get_allocator_base_address(device, ttnn.BufferType.L1))
    noc, size = abi.chip.noc, device.compute_with_storage_grid_size()
    if (banks := device.dram_grid_size().x) != len(noc.dram[0]):
        message = (
            f"this {arch} has {banks} DRAM banks, and ttc's kernels count on {len(noc.dram[0])}"
        )
        _refuse(message, "a card that lacks a bank, such as the p100, cannot run them")
    for core in (*((x, 0) for x in range(size.x)), *((0, y) for y in range(size.y))):
        node = device.worker_core_from_logical_core(ttnn.CoreCoord(*core))
        if (node.x, node.y) != noc.worker(*core):
            message = f"this device has its core {core} at ({node.x}, {node.y}) on the NoC"
            _refuse(message, f"ttc's kernels look for it at {noc.worker(*core)}")
    if (banks := ttnn.get_memory_view(device, ttnn.BufferType.L1).num_banks) != size.x * size.y:
        message = f"this device has {banks} banks of L1 on {size.x}x{size.y} cores"
        _refuse(message, "ttc's kernels count on one bank for each core")
    return abi._replace(chip=abi.chip._replace(grid=(size.x, size.y)))


def _refuse(message: str, help: str) -> NoReturn:
    raise Error(Diagnostic("E1100", message, caller(), help))
