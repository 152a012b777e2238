"""A bounded memory."""

from collections import OrderedDict
from typing import TypeVar

K = TypeVar("K")
T = TypeVar("T")


class Recent(OrderedDict[K, T]):
    """A mapping that forgets what was least recently used."""

    def __init__(self, capacity: int) -> None:
        super().__init__()
        self.capacity = capacity

    def recall(self, key: K) -> T | None:
        """The value, which then counts as just used; None if it is not there."""
        value = self.pop(key, None)
        if value is not None:
            self[key] = value
        return value

    def keep(self, key: K, value: T) -> None:
        """Add a value, and forget the oldest if there is no room."""
        self.pop(key, None)
        self[key] = value
        if len(self) > self.capacity:
            self.popitem(last=False)
