"""Work that comes in groups of one length, where a group's jobs share something costly to fetch.

The jobs are shared out one by one, so a few groups still occupy many cores. A core fetches once for
each group that its share reaches into.
"""

import ttc

Runs = tuple[range, int]  # a core's jobs, and the length of a group


def my_runs(groups: int, length: int) -> Runs:
    """This core's share of `groups * length` jobs."""
    return ttc.my_share(groups * length), length


def groups_of(runs: Runs) -> range:
    """The groups in which it has jobs."""
    share, length = runs
    first = share.start // length
    return range(first, (share.stop - 1) // length + 1 if len(share) else first)


def run_in(runs: Runs, group: int, most: int) -> range:
    """Its jobs in a group that has only `most`, numbered from the group's first."""
    share, length = runs
    return range(
        max(share.start - group * length, 0), min(share.stop - group * length, length, most)
    )
