"""Generated programs give the same results, and issue the same Tensix words in the same order,
compiled and run on QEMU as under CPython."""

import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import cpython
from support.emulator import Compiled, needs_qemu
from support.programs import NUMBERS, PARAMETERS, Writer

INTEGERS = st.sampled_from(NUMBERS) | st.integers(-(2**63), 2**64)


@needs_qemu
@settings(
    max_examples=int(os.environ.get("GENERATED_PROGRAMS", "80")),
    derandomize=True,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    random=st.randoms(use_true_random=True),
    options=st.fixed_dictionaries(
        {"watcher": st.booleans(), "outline": st.sampled_from([(), ("repeated-code",)])}
    ),
    inputs=st.lists(st.tuples(*[INTEGERS] * len(PARAMETERS)), min_size=3, max_size=3),
)
def test_generated_programs_agree_with_cpython(tmp_path_factory, random, options, inputs):
    program, types = Writer(random).program(), tuple(PARAMETERS.values())
    compiled = Compiled(tmp_path_factory.mktemp("program"), program, types, **options)
    for arguments in inputs:
        results, trace = cpython.run(program, types, arguments)
        assert compiled(*arguments) == (results, trace, None), program
