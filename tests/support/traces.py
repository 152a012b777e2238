"""Reading a timeline, and holding it to the Trace Event Format."""

import json


def slices_by_track(path):
    """Events by the names of their process and thread, in the order that a viewer shows."""
    events = json.loads(path.read_text())["traceEvents"]
    facts, tracks, processes = {}, {}, {event["pid"] for event in events}
    for event in events:
        assert {type(event[field]) for field in ("pid", "tid")} == {int}
        assert isinstance(event["name"], str)
        assert event["ts"] >= 0
        if event["ph"] == "M":
            facts[event["name"], event["pid"], event["tid"]] = next(iter(event["args"].values()))
        else:
            assert event["tid"] not in processes
            assert (
                event["dur"] >= 0 if event["ph"] == "X" else (event["ph"], event["s"]) == ("i", "t")
            )
            tracks.setdefault((event["pid"], event["tid"]), []).append(event)
    named = {}
    for pid, tid in sorted(
        tracks,
        key=lambda ids: (
            facts["process_sort_index", ids[0], 0],
            facts[("thread_sort_index", *ids)],
        ),
    ):
        _check_nesting(tracks[pid, tid])
        named[facts["process_name", pid, 0], facts["thread_name", pid, tid]] = tracks[pid, tid]
    return named


def _check_nesting(events):
    """Read the slices as Tracy's importer does: in truncated nanoseconds, as starts and ends in a
    stable order, where an end closes whatever is innermost."""
    edges = []
    for event in events:
        start = int(event["ts"] * 1000)
        edges += [(start, event), (start + int(event.get("dur", 0) * 1000), None)]
    entered = []
    for time, event in sorted(edges, key=lambda edge: edge[0]):
        if event:
            entered.append(time + round(event.get("dur", 0) * 1000))
        else:
            assert entered.pop() == time, "slices of one thread overlap"
