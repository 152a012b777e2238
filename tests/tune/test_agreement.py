"""When two variants count as computing the same thing."""

import numpy as np
import pytest

from ttc.tune.agreement import Groups

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("first", "second", "agree"),
    [
        ([100.0, 1.0], [100.0, 2.9], True),
        ([100.0, 1.0], [100.0, 3.1], False),
        ([NAN, -INF, 100.0], [NAN, -INF, 101.0], True),
        ([INF, 1.0], [INF, 2.0], False),
        ([1.0, 1.0], [1.0, NAN], False),
        ([1.0, INF], [1.0, -INF], False),
        ([0.0, 0.0], [0.0, 1e-9], False),
        ([2**30, 1], [2**30, 2], False),
        ([1.0], [1.0, 1.0], False),
        ([1.0] * 5000, [1.0] * 4997 + [2.0, 1.0, 1.0], False),
    ],
)
def test_results_agree_within_a_share_of_the_largest_value(first, second, agree):
    groups = Groups(tolerance=0.02)
    for member, values in enumerate((first, second)):
        groups.add(member, {"out": np.array(values)})
    assert [group.members for group in groups] == ([[0, 1]] if agree else [[0], [1]])


def test_a_variant_that_writes_nothing_agrees_with_none_that_does():
    groups = Groups(tolerance=1)
    groups.add(0, {"out": np.ones(2)})
    groups.add(1, {})
    assert len(groups) == 2
