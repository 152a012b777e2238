"""`--profile kernel` asks for the times of ops, so long runs leave out those of cores."""

from collections.abc import Sequence

from ttc.observe.records import OpRecord
from ttc.observe.report.labels import OpKey, op_key

_CORES = 64  # the first are all kept
_CORES_OF_NEW_OPS = 512


class Abridger:
    """Decides which launches keep all their cores, within a budget for the whole run."""

    def __init__(self) -> None:
        self._seen: set[OpKey] = set()
        self._cores = 0

    def wants_whole(self, launch: Sequence[OpRecord]) -> bool:
        """Whether the reports should have every core of a launch, on each of its chips."""
        runs = [run for record in launch for run in record.runs]
        if launch[0].call.selector != "kernel" or any(run.marks for run in runs):
            return True
        key = op_key(launch[0])
        if self._cores >= (_CORES if key in self._seen else _CORES_OF_NEW_OPS):
            return not runs
        self._seen.add(key)
        self._cores += sum(len(record.cores) for record in launch)
        return True


def envelope(record: OpRecord) -> OpRecord:
    """With only the first RISC to start and the last to end, which still give the op's time."""
    runs = record.runs
    first, last = min(runs, key=lambda run: run.start), max(runs, key=lambda run: run.end)
    cores = (
        core._replace(riscs=tuple(run for run in core.riscs if run is first or run is last))
        for core in record.cores
    )
    return record._replace(cores=tuple(core for core in cores if core.riscs))
