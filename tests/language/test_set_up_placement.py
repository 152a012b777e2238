"""The pass that places engine set-up. Each set-up traces its own number, so a run shows the state
in which every operation ran."""

import textwrap

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.emulator import Compiled, needs_qemu

pytestmark = needs_qemu
SET_UP, OPERATION, CLOBBER = 100, 200, 300
LIBRARY = f"""
def set_up(engine, mode):
    trace({SET_UP} + 10 * engine + mode)

@ttc.func(inline=True)
def operate(engine, mode):
    require(f"engine{{engine}}", set_up, engine, mode)
    trace({OPERATION} + 10 * engine + mode)

@ttc.func(inline=True)
def clobber(engine):
    trace({CLOBBER} + 10 * engine)
    forget(f"engine{{engine}}")
"""


def compile_with_engines(folder, program):
    return Compiled(folder, LIBRARY + textwrap.dedent(program), ("int", "int"))


def set_ups_in(trace):
    """Checks that each operation found its engine in the right mode."""
    modes, count = {}, 0
    for event in trace:
        kind, engine, mode = event // 100 * 100, event // 10 % 10, event % 10
        if kind == OPERATION:
            assert modes.get(engine) == mode, trace
        else:
            modes[engine] = mode if kind == SET_UP else None
            count += kind == SET_UP
    return count


def test_set_up_leaves_nested_loops_and_helpers(tmp_path):
    program = """
        @ttc.func(inline=False)
        def helper():
            operate(1, 2)
        def f(a, b):
            for _ in range(a):
                for _ in range(b):
                    operate(0, 1)
                    helper()
                    operate(0, 1)
            return 0
    """
    compiled = compile_with_engines(tmp_path, program)
    assert compiled(2, 2).trace == (101, 112, *[201, 212, 201] * 4)


def test_alternating_modes_are_set_up_each_time_and_the_other_engine_once(tmp_path):
    program = """
        def f(a, b):
            for _ in range(a):
                operate(0, 1)
                operate(1, 1)
                operate(0, 2)
            return 0
    """
    assert set_ups_in(compile_with_engines(tmp_path, program)(5, 0).trace) == 2 * 5 + 1


def test_where_paths_disagree_set_up_is_tested_at_run_time(tmp_path):
    program = """
        def f(a, b):
            for i in range(a):
                if i == b:
                    operate(0, 2)
                operate(0, 1)
            return 0
    """
    compiled = compile_with_engines(tmp_path, program)
    assert set_ups_in(compiled(50, -1).trace) == 1
    assert set_ups_in(compiled(50, 20).trace) == 3


def random_block(random, depth, helpers, in_loop=False):
    lines = []
    for _ in range(random.randint(1, 3)):
        test = f"(a := a * 5 + b) >> {random.randint(2, 6)} & 1"
        form = random.choice(["operate"] * 3 + ["clobber", "call", "leave"] + ["if", "for"] * depth)
        if form == "operate":
            lines += [f"operate({random.randint(0, 1)}, {random.randint(1, 2)})"]
        elif form == "clobber":
            lines += [f"clobber({random.randint(0, 1)})"]
        elif form == "call":
            lines += [f"{random.choice(helpers)}(a, b)" if helpers else "pass"]
        elif form == "leave":
            lines += [
                f"if {test}:",
                f"    {random.choice(['return 0'] + ['break', 'continue'] * in_loop)}",
            ]
        elif form == "if":
            lines += [f"if {test}:", *random_block(random, depth - 1, helpers, in_loop)]
            lines += ["else:", *random_block(random, depth - 1, helpers, in_loop)] * random.randint(
                0, 1
            )
        else:
            lines += [f"for _ in range({random.choice(['3', 'a % 4'])}):"]
            lines += random_block(random, depth - 1, helpers, True)
    return [f"    {line}" for line in lines]


@settings(max_examples=50, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(random=st.randoms(use_true_random=True))
def test_every_operation_finds_its_state_on_every_path(tmp_path_factory, random):
    lines, helpers = [], []
    for name in ("first", "second", "f"):
        lines += random.choice([[], ["@ttc.func(inline=False)"]])
        lines += [f"def {name}(a, b):", *random_block(random, 2 + (name == "f"), helpers)]
        lines += ["    operate(0, 1)" if name == "f" else "    pass", "    return 0"]
        helpers = [*helpers, name]
    compiled = compile_with_engines(tmp_path_factory.mktemp("program"), "\n".join(lines) + "\n")
    for _ in range(4):
        set_ups_in(compiled(random.getrandbits(20), random.getrandbits(20)).trace)
