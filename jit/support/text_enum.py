"""`enum.StrEnum`, which Python 3.10 lacks."""

from enum import Enum


class TextEnum(str, Enum):
    """An enumeration whose members print as their values."""

    def __str__(self) -> str:
        return str(self.value)
