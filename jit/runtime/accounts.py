"""The host's part in explaining a launch, on a back end that can see where its cycles go."""

from ttc.observe.cycles.account import Code
from ttc.observe.cycles.tally import explained
from ttc.observe.records import OpRecord
from ttc.pipeline.result import Variant
from ttc.runtime.backend import Accounting, Backend


class Accountant:
    """Does nothing on any other back end."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend if isinstance(backend, Accounting) else None

    def switch(self, on: bool) -> None:
        """On before a timed launch starts, and off only when none is pending: off is faster."""
        if self._backend:
            self._backend.record_activity(on)

    def explain(self, record: OpRecord, variant: Variant) -> OpRecord:
        """The record of the oldest launch that has not been explained, with its account."""
        if not (self._backend and (runs := record.runs)):
            return record
        start = min(run.start for run in runs)
        activity = self._backend.take_activity(start, start + record.cycles)
        path, text = variant.target.path, variant.target.text
        elfs = {risc: variant.cores[risc].binary for risc in {run.core: None for run in runs}}
        code = Code(elfs, variant.sources, {path: text} if text else {})
        return explained(record, activity, variant.options.abi, variant.interface, code)
