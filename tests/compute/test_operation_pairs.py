"""Any operation may follow any other, in one kernel or in the next, with no init written."""

import itertools

from support.backends import HAS_TTSIM
from support.blocks import MODES, OPTIONS, Buffer, Program, assert_close, evaluate, over_chips

INPUTS = {
    "a": Buffer(),
    "b": Buffer(),
    "wide": Buffer(format="fp32"),
    "small": Buffer(format="bfp8"),
    "rows": Buffer(layout="ROW_MAJOR"),
}
# Each leaves the engines in a state of its own: (where it stores, what).
OPERATIONS = [
    ("out", "a"),
    ("out", "small - wide"),
    ("out", "wide * bcast_cols(small)"),
    ("out", "a + bcast_rows(b)"),
    ("out", "bcast_cols(a)"),
    ("out", "small.T"),
    ("out", "a @ b"),
    ("out_wide", "wide @ small.T"),
    ("out_small", "tanh(a)"),
    ("out", "row_max(a)"),
    ("out_wide", "col_sum(small)"),
    ("out", "block_max(wide)"),
    ("out", "tilize(rows)"),
    ("out_rows", "untilize(b)"),
]
FORMS = {
    "out": ("bf16", "TILED"),
    "out_wide": ("fp32", "TILED"),
    "out_small": ("bfp8", "TILED"),
    "out_rows": ("bf16", "ROW_MAJOR"),
}


def tour(count):
    """A shortest sequence in which every ordered pair of `range(count)` stands side by side."""
    order = []
    for first in range(count):
        order += [first, *(n for second in range(first + 1, count) for n in (first, second))]
    return [*order, 0]


TOUR = tour(len(OPERATIONS))


def outputs(count):
    return {name: Buffer((count, 1), *form) for name, form in FORMS.items()}


def check(program, results, order):
    for place, number in enumerate(order):
        target, expression = OPERATIONS[number]
        expected = evaluate(expression, program.values, (32, 32))
        before = OPERATIONS[order[place - 1]]
        assert_close(results[target][32 * place :][:32], expected, 0.025, (before, expression))


def choice(selector, place):
    return "\n".join(
        f"{'elif' if number else 'if'} {selector} == {number}: "
        f"{target}[{place}, :].store({expression})"
        for number, (target, expression) in enumerate(OPERATIONS)
    )


def test_the_tour_has_every_pair():
    assert set(itertools.pairwise(TOUR)) == set(itertools.product(range(len(OPERATIONS)), repeat=2))


STARTS = range(0, len(TOUR) - 1, 49)


@over_chips(
    ("start", "options"),
    list(
        itertools.product(STARTS, OPTIONS)
        if HAS_TTSIM
        else zip(STARTS, sorted(OPTIONS * 2), strict=True)
    ),
)
def test_pairs_in_straight_code(device, tmp_path, start, options):
    order = TOUR[start : start + 50]
    lines = [
        f"{OPERATIONS[number][0]}[{place}, :].store({OPERATIONS[number][1]})"
        for place, number in enumerate(order)
    ]
    program = Program(device, tmp_path, "\n".join(lines), INPUTS, outputs(50), options=options)
    check(program, program.run(), order)


@MODES
def test_pairs_chosen_at_run_time_and_across_launches(device, tmp_path, options):
    body = "for i in range(2):\n    n = first if i == 0 else second\n"
    body += "".join(f"    {line}\n" for line in choice("n", "i").splitlines())
    scalars = "first: int, second: int"
    program = Program(device, tmp_path, body, INPUTS, outputs(2), options=options, scalars=scalars)
    # A launch holds one pair, and its end and the next launch's start make another. Going round
    # the tour twice, out of step, puts every pair in both places.
    for start in (0, 1):
        steps = [*TOUR[start:], *TOUR[1:3]]
        for pair in zip(steps[::2], steps[1::2], strict=False):
            check(program, program.run(*pair), pair)
