"""Generated programs give the same results, and issue the same Tensix words in the same order,
compiled and run on QEMU as under CPython."""

import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import cpython
from support.emulator import Compiled, needs_qemu

PARAMETERS = {"a": "i32", "b": "i32", "c": "u32", "d": "u8", "e": "i64"}
EDGES = [
    0,
    1,
    2,
    3,
    -1,
    -2,
    7,
    31,
    32,
    33,
    255,
    2**31 - 1,
    -(2**31),
    2**32 - 1,
    2**63 - 1,
    -(2**63),
]
NUMBERS = st.sampled_from(EDGES) | st.integers(-(2**63), 2**64)


class Writer:
    """Writes a random program. Every variable keeps one type, so that CPython can wrap it."""

    def __init__(self, random):
        self.random = random
        self.helpers = []
        self.count = 0

    def fresh(self):
        self.count += 1
        return self.count

    def literal(self, kind):
        return int(
            cpython.WRAPPING[kind](self.random.choice([*EDGES, self.random.getrandbits(64)]))
        )

    def value(self, kind, names, depth):
        pick = self.random.choice
        own = [name for name in names if names[name] == kind]
        if depth <= 0:
            return (
                pick(own) if own and self.random.random() < 0.8 else f"{kind}({self.literal(kind)})"
            )

        def inner(of=kind):
            return self.value(of, names, depth - pick([1, 1, 2]))

        forms = [
            lambda: f"({inner()} {pick('+-*&|^')} {inner()})",
            lambda: f"({inner()} {pick('+-*&|^')} {self.literal(kind)})",
            lambda: f"({self.literal(kind)} {pick('+-*')} {inner()})",
            lambda: f"({inner()} {pick(['//', '%'])} ({inner()} or {kind}(3)))",
            lambda: f"({inner()} {pick(['//', '%'])} {self.literal(kind) or 8})",
            lambda: f"({inner()} {pick(['<<', '>>'])} ({inner(pick(['i32', 'u32']))} & 127))",
            lambda: f"({inner()} {pick(['<<', '>>', '**'])} {pick([0, 1, 2, 5, 31, 32, 64])})",
            lambda: f"{pick(['-', '~', 'abs'])}({inner()})",
            lambda: f"{pick(['min', 'max'])}({inner()}, {inner()})",
            lambda: f"({inner()} if {self.test(names, depth - 1)} else {inner()})",
            lambda: f"({inner()} {pick(['and', 'or'])} {inner()})",
            lambda: f"{kind}({inner(pick(list(cpython.TYPES)))})",
            lambda: f"({inner()} + {self.test(names, 0)})",
            lambda: f"({inner()}, {inner()}, {inner()})[{inner('i32')} % 6 - 3]",
        ]
        if self.helpers:
            forms += [lambda: f"{kind}({pick(self.helpers)}({inner('i32')}, {inner('u32')}))"] * 2
        return pick(forms)()

    def test(self, names, depth):
        pick = self.random.choice
        kind = pick(list(names.values()))
        if depth > 0 and self.random.random() < 0.4:
            first, second = self.test(names, depth - 1), self.test(names, depth - 1)
            return f"({pick(['', 'not '])}{first} {pick(['and', 'or'])} {second})"
        text = self.value(kind, names, depth)
        for _ in range(pick([1, 1, 1, 2])):
            other = (
                pick([self.value(kind, names, depth), pick(EDGES)]) if ")" in text else pick(EDGES)
            )
            text += f" {pick(['<', '<=', '>', '>=', '==', '!='])} {other}"
        return f"({text})"

    def block(self, names, depth, leave, in_loop=False):
        lines = []
        for _ in range(self.random.randint(1, 4)):
            lines += self.statement(names, depth, leave, in_loop)
        if depth < 2 and self.random.random() < 0.3:
            jump = self.random.choice(["break", "continue", leave] if in_loop else [leave])
            lines += [f"if {self.test(names, 1)}:", f"    {jump}"]
        return [f"    {line}" for line in lines]

    def statement(self, names, depth, leave, in_loop):
        pick = self.random.choice
        form = pick(["assign", "assign", "trace", *(["if", "for", "while"] if depth > 0 else [])])
        if form == "trace":
            return [f"trace({pick([1, 2, self.fresh()])})"]
        if form == "assign":
            name = pick(list(names))
            return [f"{name} {pick(['=', '=', '+=', '^='])} {self.value(names[name], names, 2)}"]
        if form == "if":
            head, body = (
                [f"if {self.test(names, 1)}:"],
                self.block(names, depth - 1, leave, in_loop),
            )
        elif form == "while":
            fuel = f"fuel{self.fresh()}"
            head = [f"{fuel} = 0", f"while ({fuel} := {fuel} + 1) < 4 and {self.test(names, 1)}:"]
            body = self.block(names, depth - 1, leave, True)
        else:
            index = f"i{self.fresh()}"
            small = [f"{self.value('i32', names, 1)} % 7 - 3", pick([-2, 0, 3])]
            step = pick([1, -1, 2, -3, f"({self.value('i32', names, 0)} % 5 - 2 or 1)"])
            loop = pick(
                [f"range({pick(small)}, {pick(small)}, {step})", "range(3)", "ttc.unroll(range(2))"]
            )
            head = [f"for {index} in {loop}:", f"    {index} = i32({index})"]
            body = self.block(names | {index: "i32"}, depth - 1, leave, True)
        tail = ["else:", *self.block(names, depth - 1, leave, in_loop)] if pick([0, 1]) else []
        return [*head, *body, *tail]

    def program(self):
        lines = []
        for _ in range(self.random.randint(0, 2)):
            name, names = f"helper{self.fresh()}", {"x": "i32", "y": "u32"}
            lines += self.random.choice(
                [[], ["@ttc.func(inline=True)"], ["@ttc.func(inline=False)"]]
            )
            lines += [f"def {name}(x, y):", *self.block(names, 1, "return x"), "    return i32(y)"]
            self.helpers.append(name)
        leave = f"return {', '.join(PARAMETERS)}"
        lines += [
            f"def f({', '.join(PARAMETERS)}):",
            *self.block(PARAMETERS, 2, leave),
            f"    {leave}",
        ]
        return "\n".join(lines) + "\n"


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
    inputs=st.lists(st.tuples(*[NUMBERS] * len(PARAMETERS)), min_size=3, max_size=3),
)
def test_generated_programs_agree_with_cpython(tmp_path_factory, random, options, inputs):
    program, types = Writer(random).program(), tuple(PARAMETERS.values())
    compiled = Compiled(tmp_path_factory.mktemp("program"), program, types, **options)
    for arguments in inputs:
        results, trace = cpython.run(program, types, arguments)
        assert compiled(*arguments) == (results, trace, None), program
