"""Runs a kernel's scalar code under CPython, with integers that wrap. Nothing of ttc is used."""

import math
import operator
import textwrap
from contextlib import nullcontext
from types import SimpleNamespace

TYPES = {
    "i32": (32, True),
    "u32": (32, False),
    "u8": (8, False),
    "u16": (16, False),
    "i64": (64, True),
    "u64": (64, False),
}
_BINARY = ["add", "sub", "mul", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"]


def _wrapping_type(name, bits, signed):
    bias = 1 << bits - 1 if signed else 0

    def make(cls, value=0):
        return int.__new__(cls, (int(value) + bias) % (1 << bits) - bias)

    def method(function, reflected=False):
        def apply(*operands):
            return kind(function(*map(int, operands[::-1] if reflected else operands)))

        return apply

    members = {"__new__": make}
    for word in (*_BINARY, "neg", "pos", "invert", "abs"):
        members[f"__{word}__"] = method(getattr(operator, f"__{word}__"))
    for word in _BINARY:
        members[f"__r{word}__"] = method(getattr(operator, f"__{word}__"), reflected=True)
    members["__divmod__"] = lambda a, b: (a // b, a % b)
    kind = type(name, (int,), members)
    return kind


WRAPPING = {name: _wrapping_type(name, *shape) for name, shape in TYPES.items()}
WRAPPING["int"] = WRAPPING["i32"]


class _Array(list):
    def __init__(self, element, length):
        self.element = WRAPPING["i32"] if element is int else element
        super().__init__([self.element(0)] * length)

    def __setitem__(self, index, value):
        super().__setitem__(index, self.element(value))


def run(program, types, arguments):
    """What `f` returns, as i64, and the numbers that it traced."""
    traced = []
    ttc = SimpleNamespace(unroll=iter, array=_Array, func=lambda inline: lambda function: function)
    ttc.zone = nullcontext
    names = {name: WRAPPING[name] for name in TYPES} | {"math": math, "ttc": ttc}
    names["trace"] = traced.append
    exec(textwrap.dedent(program), names)
    typed = [WRAPPING[kind](value) for kind, value in zip(types, arguments, strict=True)]
    results = names["f"](*typed)
    results = results if isinstance(results, tuple) else (results,)
    return tuple(int(WRAPPING["i64"](result)) for result in results), tuple(traced)
