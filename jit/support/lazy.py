"""A module that is imported only when it is first used."""

from importlib import import_module
from typing import Any


class LazyModule:
    """Unlike importlib's LazyLoader before Python 3.12, this is safe between threads."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)
