"""The kernel's parameters, as tt-metal's numbered arguments.

As there, a run-time argument is one word: a `Tensor` counts as its address, and a 64-bit integer
as two arguments, the low word first.
"""

from typing import Any, TypeVar

from ttc.firmware.lib.abi import host
from ttc.firmware.lib.indexing import integer
from ttc.firmware.lib.watcher import check
from ttc.lang.intrinsics import (
    constant,
    is_constant,
    kernel_consts,
    kernel_parameters,
    load_fixed,
    refuse,
)
from ttc.lang.kernel import unroll

T = TypeVar("T")


def argument_address(offset: int) -> int:
    """Where the argument is that has `offset` bytes of others before it."""
    return host.argument_address(offset)


def get_arg_addr(index: int) -> int:
    """Where this run-time argument is. Scalars that are neighbours follow each other in L1."""
    index = integer(index, "the index of an argument")
    count, skipped = 0, 0
    for kind, size in unroll(kernel_parameters()):
        if kind == "Tensor":  # its address is the first of its words
            skipped += (size - 4) * int(index > count)
        count += 1 if kind == "Tensor" else size // 4
    if is_constant(index) and not 0 <= index < count:
        help = "all threads share the kernel's parameters, in which a `Tensor` counts as one"
        refuse("E0315", f"there is no run-time argument {index}: the kernel has {count}", help)
    check(lambda: 0 <= index < count, "there is no run-time argument {0}", index)
    return argument_address(4 * index) + skipped


def get_arg_val(index: int) -> int:
    """This run-time argument, which all cores have in common."""
    return load_fixed(get_arg_addr(index))


get_common_arg_val = get_arg_val


def get_arg(parameter: T) -> T:
    """A parameter of the kernel, as it is: `get_arg(args::n)` becomes `get_arg(n)`, or just `n`."""
    return parameter


def get_compile_time_arg_val(index: int) -> Any:
    """The kernel's `Const` parameter at this position."""
    consts = kernel_consts()
    if constant(index, "the index") not in range(len(consts)):
        refuse("E0315", f"there is no `Const` parameter {index}: the kernel has {len(consts)}")
    return consts[index][1]


def get_named_compile_time_arg_val(name: str) -> Any:
    """The kernel's `Const` parameter of this name."""
    found = [value for each, value in kernel_consts() if each == constant(name, "the name")]
    if not found:
        refuse("E0315", f"the kernel has no `Const` parameter `{name}`")
    return found[0]
