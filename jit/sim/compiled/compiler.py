"""Native functions -> one LLVM module, through numba's front end.

`numba.njit` would optimise and emit each function with all that it calls, again for every caller,
and would pickle each exception. Here each function is typed from its annotations and lowered once,
a call names its callee's symbol, and an exception is a number.
"""

import gc
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import callconv, cgutils, compiler, config, funcdesc, lowering, targetconfig
from numba.core import ir as numba_ir
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.typed_passes import type_inference_stage
from numba.core.typing.templates import infer_global, make_concrete_template
from numba.extending import lower_builtin

from ttc.sim import compiled as native
from ttc.sim.compiled import host
from ttc.sim.compiled.memory import ArrayType, array, type_of

_STATUS, _WORD, _INT = ir.IntType(32), ir.IntType(32), ir.IntType(64)
_BYTES, _WORDS = ArrayType(np.dtype("i1")), ArrayType(np.dtype("i4"))
_PLAIN = {int: types.int64, bool: types.boolean, native.Ints: _BYTES, None: types.void}


def compile_program(entry: Callable[..., int]) -> host.Program:
    """Compiles every native function, and exports `entry`."""
    library = _Library()
    with _numba_at_work():
        context = _context()
        library.module = context.create_module("simulator")
        with context.push_code_library(library):
            for function in native.NATIVES:
                _lower(context, library, function)
    library.module.get_global(_symbol(entry)).name = host.ENTRY
    return host.Program(host.emit(library.texts()), library.raised)


@contextmanager
def _numba_at_work() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is meant for the user's own code. Collecting garbage costs a tenth."""
    with global_compiler_lock, targetconfig.ConfigStack().enter(compiler.Flags()):
        disabled, collects = config.DISABLE_JIT, gc.isenabled()
        config.DISABLE_JIT = False
        gc.disable()
        try:
            yield
        finally:
            config.DISABLE_JIT = disabled
            if collects:
                gc.enable()


class _Library:
    """Takes the place of numba's code library, and only collects."""

    module: Any

    def __init__(self) -> None:
        self.raised: list[tuple[str, str]] = []
        self._helpers: dict[Any, None] = {}  # numba's own, such as `min`

    def create_ir_module(self, name: str) -> Any:
        return self.module

    def add_ir_module(self, module: Any) -> None:
        pass

    def add_linking_library(self, library: Any) -> None:
        self._helpers[library] = None

    def texts(self) -> Iterator[str]:
        yield str(self.module)
        yield from (helper.get_llvm_str() for helper in self._helpers)


class _Lower(lowering.Lower):  # type: ignore[misc]
    def return_exception(self, kind: type, arguments: tuple[str], loc: object = None) -> None:
        self.builder.ret(_STATUS(host.FIRST_RAISED + len(self.library.raised)))
        self.library.raised.append((kind.__name__, *arguments))


def _lower(context: Any, library: _Library, function: Callable[..., Any]) -> None:
    code, signature = compiler.run_frontend(function), _signature(function)
    _settle_constants(code)
    typed = type_inference_stage(
        context.typing_context, context, code, signature.args, signature.return_type
    )
    descriptor = funcdesc.PythonFunctionDescriptor.from_specialized_function(
        code,
        typed.typemap,
        signature.return_type,
        typed.calltypes,
        mangler=context.mangler,
        inline=function in native.INLINED,
        noalias=False,
        abi_tags=(),
    )
    descriptor.mangled_name = _symbol(function)
    _Lower(context, library, descriptor, code, metadata={}).lower()


def _settle_constants(code: Any) -> None:
    """Gives constant integers one type, where numba has one for each, and finds what is raised."""
    for block in code.blocks.values():
        for assignment in block.find_insts(numba_ir.Assign):
            value = assignment.value
            if isinstance(value, numba_ir.Const | numba_ir.Global) and type(value.value) is int:
                assignment.value = numba_ir.Const(value.value, value.loc, use_literal_type=False)
        if isinstance(last := block.terminator, numba_ir.Raise):
            kind, arguments = code.infer_constant(last.exception)
            block.body[-1] = numba_ir.StaticRaise(kind, tuple(arguments), last.loc)


def _symbol(function: Callable[..., Any]) -> str:
    return f"{function.__module__}.{function.__name__}"


def _signature(function: Callable[..., Any]) -> Any:
    *parameters, result = map(_type, inspect.get_annotations(function).values())
    return result(*parameters)


@cache
def _type(annotation: Any) -> Any:
    return _PLAIN.get(annotation) or type_of(native.layout(annotation))


@cache
def _context() -> Any:
    """numba's target, once it has been told of the native functions."""
    for function in native.NATIVES:
        _declare(function, _signature(function), partial(_call, _symbol(function)))
    for function in native.LOCATED:
        _declare(function, _signature(function), _locate)
    _declare(native.i32, types.int32(types.int64), _wrap)
    _declare(native.leading_zeros, types.int32(types.int64), _count_zeros)
    _declare(native.scratch, _WORDS(), _reserve)
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()
    context = cpu_target.target_context.subtarget(enable_nrt=False)
    context.error_model = callconv.create_error_model("python", context)
    return context


def _declare(function: Callable[..., Any], signature: Any, generate: Callable[..., Any]) -> None:
    template = make_concrete_template(_symbol(function), function, [signature])
    infer_global(function, types.Function(template))
    lower_builtin(function, *signature.args)(lambda *arguments: generate(*arguments))


def _call(symbol: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    convention, result, parameters = context.call_conv, signature.return_type, signature.args
    kind = convention.get_function_type(result, parameters)
    callee = cgutils.get_or_insert_function(builder.module, kind, symbol)
    slot, unused = cgutils.alloca_once(builder, kind.args[0].pointee), builder.function.args[1]
    arguments = context.get_arg_packer(parameters).as_arguments(builder, values)
    status = builder.call(callee, [slot, unused, *arguments])
    with builder.if_then(builder.icmp_signed(">", status, _STATUS(0)), likely=False):
        builder.ret(status)
    return context.get_returned_value(builder, result, builder.load(slot))


def _locate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = builder.inttoptr(values[0], ir.IntType(8).as_pointer())
    return array(builder, start, values[1]) if signature.return_type == _BYTES else start


def _wrap(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.trunc(values[0], _WORD)


def _count_zeros(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.ctlz(builder.trunc(values[0], _WORD), cgutils.false_bit)


def _reserve(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = cgutils.alloca_once(builder, _WORD, native.SCRATCH_WORDS)
    return array(builder, start, _INT(native.SCRATCH_WORDS))
