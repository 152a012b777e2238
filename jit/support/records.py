"""NamedTuples back from JSON, which writes them as arrays. Only their annotations choose a type."""

from collections.abc import Callable
from functools import cache
from types import UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

T = TypeVar("T")
_SCALARS = (str, int, float, bool, type(None))


def revive(kind: type[T], data: Any) -> T:
    """Raises TypeError, ValueError or AttributeError where `data` has another shape.

    An annotation that is a string is not evaluated: it stands for scalars and tuples of them.
    """
    value: T = _reviver(kind)(data)  # type: ignore[arg-type]
    return value


@cache
def _reviver(hint: Any) -> Callable[[Any], Any]:
    origin, arguments = get_origin(hint), get_args(hint)
    if hasattr(hint, "_fields"):
        hints = list(hint.__annotations__.values())
        if all(field in _SCALARS for field in hints):
            return hint._make  # type: ignore[no-any-return]
        fields = [_reviver(field) for field in hints]
        return lambda data: hint._make(f(item) for f, item in zip(fields, data, strict=True))
    if origin is tuple and arguments[-1] is ...:
        element = _reviver(arguments[0])
        return lambda data: tuple(map(element, data))
    if origin in (Union, UnionType):
        for record in (option for option in arguments if hasattr(option, "_fields")):
            return lambda data: revive(record, data) if isinstance(data, list) else data
    elif origin and hasattr(origin, "items"):
        value = _reviver(arguments[1])
        return lambda data: {key: value(item) for key, item in data.items()}
    return _freeze


def _freeze(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _freeze(item) for key, item in data.items()}
    return tuple(map(_freeze, data)) if isinstance(data, list) else data
