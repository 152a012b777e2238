"""The tensors whose `address` a program has read. Any launch may have been given that number."""

from collections.abc import Mapping
from weakref import finalize, ref

from ttc.runtime.memory.allocator import Allocation
from ttc.runtime.memory.storage import Storage


class Addressed:
    """Launches share one copy of the set for as long as it does not change."""

    def __init__(self) -> None:
        self._tensors: dict[Allocation, Storage] = {}
        self._copy: dict[Allocation, Storage] | None = None

    def add(self, holder: object, allocation: Allocation, storage: Storage) -> None:
        """Count this tensor until it is discarded, or `holder` dies."""
        if allocation not in self._tensors:
            self._tensors[allocation], self._copy = storage, None
            finalize(holder, self._discard, ref(allocation)).atexit = False

    def discard(self, allocation: Allocation | None) -> None:
        """Later launches cannot use this tensor."""
        if allocation and self._tensors.pop(allocation, None):
            self._copy = None

    def now(self) -> Mapping[Allocation, Storage]:
        """Whoever keeps this keeps their memory taken."""
        if (tensors := self._copy) is None:
            tensors = self._copy = self._tensors.copy()
        return tensors

    def _discard(self, allocation: "ref[Allocation]") -> None:
        self.discard(allocation())
