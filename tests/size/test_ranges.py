from hypothesis import given, settings
from hypothesis import strategies as st

from ttc.size.read.ranges import RangeMap


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20))))
def test_a_range_map_is_an_array_painted_in_order(ranges):
    painted, array = RangeMap(None), [None] * 21
    for value, (start, end) in enumerate(ranges):
        painted.paint(start, end, value)
        array[start:end] = [value] * (end - start)
    assert [painted[at] for at in range(21)] == array
    assert {at for at in range(1, 21) if array[at] != array[at - 1]} <= set(painted.edges(0, 21))
