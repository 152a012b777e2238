"""From a journal to the files of a profile."""

import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ttc.observe.records import DeviceInfo, OpRecord
from ttc.observe.report.abridge import Abridger, envelope
from ttc.observe.report.device_log import DeviceLog
from ttc.observe.report.journal import (
    Journal,
    PythonCall,
    Signpost,
    Unrecorded,
    by_launch,
    new_journal,
    read_journal,
    unwritable,
)
from ttc.observe.report.metal_csv import OpsTable
from ttc.observe.report.summary import Summary
from ttc.observe.report.timeline import ChromeTrace, Layout

FILES = ("ops_perf_results.csv", "profile_log_device.csv", "timeline.json", "profile.html")


class Report(Journal):
    """A `Listener` that writes its report into `folder` when it is closed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(new_journal(folder))
        self._process: int | None = os.getpid()

    def close(self) -> None:
        """Write the report."""
        super().close()
        if self._process == os.getpid():  # once, and not again as a forked child exits
            self._process = None
            write_report(self.path, os.path.basename(sys.argv[0]) or "profile")


class _Survey(NamedTuple):
    """What the first lines of the files depend on."""

    origin_ns: int
    inputs: int
    outputs: int
    device: DeviceInfo | None


def write_report(journal: Path, title: str, ending: str | None = None) -> Summary:
    """Write the files beside the journal, and remove it. `ending` says how a run went wrong."""
    from ttc.observe.report.page import Page

    survey, summary, page = _survey(journal), Summary(), Page()
    layout, abridger = Layout(survey.origin_ns), Abridger()
    drafts = [journal.with_suffix(f".{name}") for name in FILES]
    try:
        with ExitStack() as stack:
            ops_file, log_file, trace_file, page_file = (
                stack.enter_context(open(path, "w", encoding="utf-8", errors="replace", newline=""))
                for path in drafts
            )
            table = OpsTable(ops_file, survey.inputs, survey.outputs, survey.origin_ns)
            log, trace = DeviceLog(log_file, survey.device), ChromeTrace(trace_file)
            for event in by_launch(read_journal(journal)):
                is_whole = True
                if isinstance(event, list):
                    is_whole = abridger.wants_whole(event)
                    for record in event:
                        table.op(record)
                        log.op(record if is_whole else envelope(record))
                    summary.add(*event)
                    summary.abridged += not is_whole
                elif isinstance(event, Signpost):
                    table.signpost(event)
                elif isinstance(event, Unrecorded):
                    summary.unrecorded[event.reason] += event.launches
                slices = list(layout.slices(event, with_cores=is_whole))
                page.add(event, slices)
                for piece in slices:
                    trace.add(piece)
            table.finish()
            trace.finish([*filter(None, [ending]), *summary.losses(), *summary.caveats()])
            page_file.write(page.render(title, summary, ending))
        for draft, name in zip(drafts, FILES, strict=True):
            draft.replace(journal.with_name(name))
    except OSError as error:
        raise unwritable(journal.parent, error) from None
    finally:
        for path in (*drafts, journal):
            path.unlink(missing_ok=True)
    return summary


def _survey(journal: Path) -> _Survey:
    origin, inputs, outputs, device = None, 0, 0, None
    for event in read_journal(journal):
        if isinstance(event, OpRecord):
            start = event.call.build_ns[0] if event.replay in (None, 1) else event.host_ns[0]
            written = sum(tensor.is_output for tensor in event.call.tensors)
            inputs, outputs = max(inputs, len(event.call.tensors) - written), max(outputs, written)
            device = device or event.device
        elif isinstance(event, Unrecorded):
            continue
        else:
            start = event.start_ns if isinstance(event, PythonCall) else event.ns
        origin = start if origin is None else min(origin, start)
    return _Survey(origin or 0, inputs, outputs, device)
