"""The tensors whose `address` a program has read. Any launch may have been given that number."""

from collections.abc import Mapping
from weakref import finalize, ref

from ttc.runtime.memory.allocator import Allocation
from ttc.runtime.memory.storage import Storage


class Addressed:
    """Launches share one copy of the set for as long as it does not change."""

    def __init__(self) -> None:
        self._tensors: dict[Allocation, Storage] = {}
        self._holders: dict[Allocation, set[int]] = {}
        self._copy: dict[Allocation, Storage] | None = None

    def add(self, holder: object, allocation: Allocation, storage: Storage) -> None:
        """Count this memory until each of its holders, a tensor and its views, is gone."""
        holders = self._holders.setdefault(allocation, set())
        if not holders:
            self._tensors[allocation], self._copy = storage, None
        if id(holder) not in holders:
            holders.add(id(holder))
            finalize(holder, self._forget, id(holder), ref(allocation)).atexit = False

    def discard(self, holder: object, allocation: Allocation) -> None:
        """This holder has been freed."""
        self._forget(id(holder), ref(allocation))

    def now(self) -> Mapping[Allocation, Storage]:
        """Whoever keeps this keeps their memory taken."""
        if (tensors := self._copy) is None:
            tensors = self._copy = self._tensors.copy()
        return tensors

    def _forget(self, holder: int, reference: "ref[Allocation]") -> None:
        if (allocation := reference()) and (holders := self._holders.get(allocation)):
            holders.discard(holder)
            if not holders:
                del self._holders[allocation], self._tensors[allocation]
                self._copy = None
