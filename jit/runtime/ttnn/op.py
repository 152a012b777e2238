"""A variant bound to a grid and to tensors' shapes: a descriptor that lacks only its words."""

import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

import ttnn

from ttc.abi import tensor_words
from ttc.abi.metal import arena
from ttc.chips.noc import Coordinate
from ttc.ir.preconditions import first_failure
from ttc.options.model import plain
from ttc.options.selector import Selector
from ttc.pipeline.cpp import arena_bytes, cpp_sources, semaphore_values, wrapped_of
from ttc.pipeline.result import Variant
from ttc.runtime.arguments import blaming, pack_scalar
from ttc.runtime.program import load_program
from ttc.runtime.ttnn.chip import require_open
from ttc.runtime.ttnn.failures import refused_arguments, refused_by_ttnn
from ttc.runtime.ttnn.tensors import Described
from ttc.support.recent import Recent

_CONFIGS = {
    "reader": ttnn.ReaderConfigDescriptor,
    "writer": ttnn.WriterConfigDescriptor,
    "compute": ttnn.ComputeConfigDescriptor,
}
_VECTOR = type(ttnn.KernelDescriptor().common_runtime_args)  # copied far faster than a list
_ARGUMENTS_REMEMBERED = 256


class Program:
    """What tt-metal compiles and caches. Shapes and addresses are no part of it."""

    def __init__(self, variant: Variant, grid: Coordinate, number: int) -> None:
        self.variant = variant
        self.grid = grid
        self.number = number
        self.loaded = load_program(variant)
        self.wrapped = wrapped_of(variant)
        self.is_known = False  # a profile has had a launch of it
        self.descriptor = _descriptor(variant, grid)
        self.kernels = list(self.descriptor.kernels)
        self.lock = threading.Lock()  # the descriptor holds one launch's arguments at a time


class Op:
    """A program, for tensors of certain shapes. A warm call runs only `values_of` and `run`."""

    def __init__(
        self,
        program: Program,
        launch: arena.Launch,
        arguments: Sequence[Any],
        described: Sequence[Described | None],
        selector: Selector,
        is_current: Callable[[], bool],
        build_ns: tuple[int, int] | None,
    ) -> None:
        self.program = program
        self.described = described  # None for a scalar, or a tensor that is left out
        self.specs = [
            tensor and value.spec for tensor, value in zip(described, arguments, strict=True)
        ]
        self.selector = selector
        self.is_current = is_current  # its source has not changed
        self.is_followed = selector.timed or program.wrapped.can_fail or program.wrapped.records
        self.build_ns = build_ns  # until a profile has been told of it
        self._launch = launch
        self._first_tensor = next(n for n, tensor in enumerate(described) if tensor)
        self._words: Recent[tuple[object, ...], Any] = Recent(_ARGUMENTS_REMEMBERED)

    def values_of(self, arguments: Sequence[Any], device: Any) -> tuple[object, ...] | None:
        """What tells this call from the op's others; or None if the call is not one of them."""
        if len(arguments) != len(self.specs):
            return None
        values: list[object] = []
        for value, spec in zip(arguments, self.specs):  # noqa: B905
            if spec is None:
                values.append(value if type(value) is int else repr(plain(value)))
            elif value.is_allocated() and value.spec == spec and value.device() is device:
                values.append(value.buffer_address())
            else:
                return None
        return tuple(values)

    def run(self, arguments: Sequence[Any], values: tuple[object, ...]) -> None:
        """Launch it by `ttnn.generic_op`. Arguments with the same `values` are checked once."""
        program, words = self.program, self._words.get(values)
        if words is None:
            words = self._checked_words(arguments)
            self._words.keep(values, words)
        tensor = arguments[self._first_tensor]
        with program.lock:
            for kernel in program.kernels:
                kernel.common_runtime_args = words
            try:
                # It wants an input and an output, and takes only its device from them.
                ttnn.generic_op([tensor, tensor], program.descriptor)
            except RuntimeError as error:
                require_open(tensor.device())
                raise refused_by_ttnn(program.variant, error) from None

    def _checked_words(self, arguments: Sequence[Any]) -> Any:
        variant = self.program.variant
        packed = bytearray()
        parameters = variant.interface.parameters
        for parameter, tensor, value in zip(parameters, self.described, arguments, strict=True):
            if tensor:
                packed += struct.pack(
                    f"<{tensor_words.WORDS}I", *tensor.words(value.buffer_address())
                )
            elif parameter.optional:
                packed += bytes(parameter.size)
            else:
                with blaming(variant, parameter):
                    packed += pack_scalar(parameter, value)
        if failure := first_failure(variant.interface.preconditions, bytes(packed)):
            raise refused_arguments(variant, failure)
        return _VECTOR([*self._launch, *struct.unpack(f"<{len(packed) // 4}I", packed)])


def _descriptor(variant: Variant, grid: Coordinate) -> Any:
    corners = ttnn.CoreCoord(0, 0), ttnn.CoreCoord(grid[0] - 1, grid[1] - 1)
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(*corners)])
    kernels = [
        ttnn.KernelDescriptor(
            kernel_source=source,
            source_type=ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
            core_ranges=cores,
            config=_CONFIGS[thread](),
        )
        for thread, source in cpp_sources(variant).items()
    ]
    semaphores = [
        ttnn.SemaphoreDescriptor(id=number, core_ranges=cores, initial_value=value)
        for number, value in enumerate(semaphore_values(variant))
    ]
    pages = ttnn.CBFormatDescriptor(0, ttnn.bfloat16, arena.PAGE_BYTES)
    buffer = ttnn.CBDescriptor(arena_bytes(variant), cores, [pages])
    return ttnn.ProgramDescriptor(kernels=kernels, semaphores=semaphores, cbs=[buffer])
