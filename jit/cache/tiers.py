"""Values in memory in front of items on disk."""

import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ttc.cache.keys import toolchain_has_changed
from ttc.cache.store import Item, Store
from ttc.support.recent import Recent

T = TypeVar("T")
_VALUES_IN_MEMORY = 64  # of each kind


class Kind(Generic[T]):
    """One kind of cached value: its folder in the store, and how it is written and read."""

    def __init__(
        self,
        folder: str,
        to_item: Callable[[T], Item],
        from_item: Callable[[Item], T],
        in_memory: bool = True,
    ) -> None:
        self.folder = folder
        self.to_item = to_item
        self.from_item = from_item
        self.in_memory = in_memory


class Cache:
    """With no store, as under `--no-cache`, it only saves one command from repeating itself."""

    def __init__(self, store: Store | None) -> None:
        self.store = store
        self._memory: dict[str, Recent[str, Any]] = {}

    def get(self, kind: Kind[T], key: str) -> T | None:
        """The value from memory or from the store, or None on a miss."""
        memory = self._memory.setdefault(kind.folder, Recent(_VALUES_IN_MEMORY))
        value: T | None = memory.recall(key)
        if self.store is None:
            return value
        if value is not None:
            if not self.store.touch(kind.folder, key) and not self.store.trouble:
                self.put(kind, key, value)  # evicted, though this process still uses it
            return value
        item = self.store.get(kind.folder, key)
        if item is None:
            return None
        try:
            value = kind.from_item(item)
        except (TypeError, ValueError, LookupError, AttributeError):
            return None  # whole, but not written by this ttc: build it again
        if kind.in_memory:
            memory.keep(key, value)
        return value

    def put(self, kind: Kind[T], key: str, value: T) -> T:
        """Keep a value, and give it back."""
        if kind.in_memory:
            self._memory.setdefault(kind.folder, Recent(_VALUES_IN_MEMORY)).keep(key, value)
        if self.store and not toolchain_has_changed():
            self.store.put(kind.folder, key, kind.to_item(value))
        return value

    def through(self, kind: Kind[T], key: str, make: Callable[[], T]) -> T:
        """The cached value, which on a miss is made and kept."""
        value = self.get(kind, key)
        return self.put(kind, key, make()) if value is None else value

    def path(self, kind: Kind[T], key: str, name: str) -> str | None:
        """Where one of an item's files is, if it could be written and is still there."""
        path = self.store.path(kind.folder, key, name) if self.store else None
        return path if path and os.path.isfile(path) else None
