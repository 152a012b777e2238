"""Reading a timeline, and holding it to the Trace Event Format."""

import json


def slices_by_track(path):
    """Events by the names of their process and thread, in the order that a viewer shows."""
    events = json.loads(path.read_text())["traceEvents"]
    facts, tracks = {}, {}
    for event in events:
        assert {type(event[field]) for field in ("pid", "tid")} == {int}
        assert isinstance(event["name"], str)
        assert event["ts"] >= 0
        if event["ph"] == "M":
            facts[event["name"], event["pid"], event["tid"]] = next(iter(event["args"].values()))
        else:
            assert (
                event["dur"] >= 0 if event["ph"] == "X" else (event["ph"], event["s"]) == ("i", "g")
            )
            tracks.setdefault((event["pid"], event["tid"]), []).append(event)
    named = {}
    for pid, tid in sorted(
        tracks,
        key=lambda ids: (facts["process_sort_index", ids[0], 0], facts["thread_sort_index", *ids]),
    ):
        _check_nesting(tracks[pid, tid])
        named[facts["process_name", pid, 0], facts["thread_name", pid, tid]] = tracks[pid, tid]
    return named


def _check_nesting(events):
    spans = [(round(e["ts"] * 1000), round((e["ts"] + e.get("dur", 0)) * 1000)) for e in events]
    ends = []
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        while ends and ends[-1] <= start:
            ends.pop()
        assert not ends or end <= ends[-1], "slices of one thread overlap"
        ends.append(end)
