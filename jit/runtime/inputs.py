"""A kernel's arguments from text, for `ttc run`: numbers, shapes of random data, and .npy files."""

import math
import re
from collections.abc import Mapping
from typing import NoReturn

import ml_dtypes
import numpy as np

from ttc.chips.formats import FORMATS, LAYOUTS
from ttc.diagnostics import Diagnostic, Error, Span, suggest
from ttc.ir.interface import Parameter
from ttc.pipeline.result import Variant
from ttc.runtime.arguments import has_default
from ttc.runtime.device import Device
from ttc.runtime.memory.tiles import Array

DEFAULT_SHAPE = "64x64"
MAX_ELEMENTS = 1 << 28
_RANDOM_INDEX_LIMIT = 32  # so that random integers are valid as positions within a tile
_EXAMPLE = re.compile(rb"^[ \t#$]{0,16}(ttc run .{1,400})", re.MULTILINE)
_SHAPE = re.compile(r"[0-9]{1,10}(?:\s*[xX×,]\s*[0-9]{1,10}){0,7}")  # noqa: RUF001


def make_arguments(
    device: Device, variant: Variant, given: Mapping[str, str], seed: int, grid: tuple[int, int]
) -> list[object]:
    """One value for each parameter. Random data depends only on the seed and the position.

    A tensor that is to be sharded is so over the launch's `grid`.
    """
    parameters = variant.interface.parameters
    for name in given:
        find_parameter(variant, name, "--arg")
    arguments: list[object] = []
    for position, parameter in enumerate(parameters):
        text = given.get(parameter.name)
        if (text is None and has_default(parameter)) or (text == "None" and parameter.optional):
            arguments.append(parameter.default)
        elif parameter.type == "Tensor":
            random = np.random.default_rng([seed, position])
            source, shard = _sharding(DEFAULT_SHAPE if text is None else text)
            array, cores = _array(parameter, source, random), grid if shard else None
            format, layout = FORMATS[str(parameter.format)], LAYOUTS[str(parameter.layout)]
            arguments.append(
                device.tensor(
                    array, format, layout=layout, shard=shard, grid=cores, name=parameter.name
                )
            )
        elif parameter.name in given:
            arguments.append(_number(parameter, given[parameter.name]))
        else:
            missing = [p.name for p in _left_out(variant, given) if p.type != "Tensor"]
            message = f"`{variant.kernel}` needs a value for `{parameter.name}`"
            help = "add " + " ".join(f"--arg {name}=VALUE" for name in missing)
            span = Span(variant.target.path, parameter.line)
            raise Error(Diagnostic("E0840", message, span, help, notes=_example(variant)))
    return arguments


def explain_defaults(variant: Variant, given: Mapping[str, str]) -> tuple[str, ...]:
    """Notes for a failed run on tensors that nobody chose, with the file's own example if any."""
    names = [p.name for p in _left_out(variant, given) if p.type == "Tensor"]
    if not names:
        return ()
    listed = ", ".join(f"`{name}`" for name in names)
    note = f"{listed} got {DEFAULT_SHAPE} random data; --arg {names[0]}=2x64x128 gives a shape"
    return note, *_example(variant)


def find_parameter(variant: Variant, name: str, option: str) -> Parameter:
    """The parameter that a command-line `option` names, or an error."""
    by_name = {parameter.name: parameter for parameter in variant.interface.parameters}
    if name not in by_name:
        help = suggest(name, by_name) or f"its parameters are ({', '.join(by_name)})"
        if name in variant.consts:
            help = f"it is a constant: set it with -D {name}=VALUE"
        _refuse(f"{option}: `{variant.kernel}` has no run-time parameter `{name}`", help)
    return by_name[name]


def _example(variant: Variant) -> tuple[str, ...]:
    found = _EXAMPLE.findall(variant.target.content() or b"")[:1]
    return tuple(
        f"the file's example is: {each.decode(errors='replace').strip()}" for each in found
    )


def _sharding(text: str) -> tuple[str, str | None]:
    source, colon, shard = text.rpartition(":")
    return (source, shard) if colon and shard in ("height", "width", "block") else (text, None)


def _left_out(variant: Variant, given: Mapping[str, str]) -> list[Parameter]:
    return [p for p in variant.interface.parameters if p.name not in given and not has_default(p)]


def _array(parameter: Parameter, text: str, random: np.random.Generator) -> Array:
    if not _SHAPE.fullmatch(text.strip()):
        return _load(parameter, text)
    shape = tuple(map(int, re.findall("[0-9]+", text)))
    _check_size(parameter, shape)
    if FORMATS[str(parameter.format)].kind == "integer":
        return random.integers(_RANDOM_INDEX_LIMIT, size=shape, dtype=np.int32)
    return random.random(shape, np.float32) * 2 - 1


def _load(parameter: Parameter, path: str) -> Array:
    help = f"`{parameter.name}` is a tensor: give a shape such as 64x128, or a .npy file"
    try:
        with np.errstate(all="ignore"):  # a huge shape overflows
            array: Array = np.lib.format.open_memmap(path, mode="r")  # type: ignore[no-untyped-call, unused-ignore]
    except OSError as error:
        _refuse(f"--arg {parameter.name}: cannot read `{path}`: {error.strerror}", help)
    except Exception as error:  # NumPy's parser of headers raises many kinds
        _refuse(f"--arg {parameter.name}: `{path}` is not a .npy file of numbers: {error}", help)
    _check_size(parameter, array.shape)
    # The format has no name for bfloat16, and `numpy.save` writes it as two plain bytes.
    return array.view(ml_dtypes.bfloat16) if array.dtype == np.dtype("V2") else array


def _check_size(parameter: Parameter, shape: tuple[int, ...]) -> None:
    *leading, rows, columns = 1, 1, *shape
    if math.prod(leading) * max(rows, 32) * max(columns, 32) > MAX_ELEMENTS:
        message = f"--arg {parameter.name}: a tensor may have {MAX_ELEMENTS:,} elements here"
        _refuse(f"{message}, padding included", "launch from Python for larger ones")


def _number(parameter: Parameter, text: str) -> float:
    word = text.strip().lower()
    try:
        if parameter.type == "float":
            return float(word)
        if word in ("true", "false"):
            return word == "true"
        return int(word, 10 if word.lstrip("+-").isdigit() else 0)
    except ValueError:
        message = f"--arg {parameter.name}: `{text[:80]}` is not a value of type {parameter.type}"
        _refuse(message, "write a number, such as 12, 0x40 or (for a float) 0.5")


def _refuse(message: str, help: str) -> NoReturn:
    raise Error(Diagnostic("E0840", message, help=help))
