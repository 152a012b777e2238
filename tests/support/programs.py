"""Writes random programs of scalar code, which CPython can run too."""

from support import cpython

PARAMETERS = {"a": "i32", "b": "i32", "c": "u32", "d": "u8", "e": "i64"}
LOCALS = {"g": "u64", "h": "u16"}
NUMBERS = [0, 1, 2, 3, -1, -2, 7, 31, 32, 33, 255]
NUMBERS += [2**31 - 1, -(2**31), 2**32 - 1, 2**63 - 1, -(2**63)]
NARROWER = {"i32": ["u8", "u16"], "u32": ["u8", "u16"], "i64": ["i32", "u32"], "u64": ["u32"]}
MARKINGS = [[], ["@ttc.func(inline=True)"], ["@ttc.func(inline=False)"]]
CALLBACKS = """\
def again(function):
    return lambda x, y: function(i32(function(x, y)), y)
def bump(values, at):
    trace(5)
    values[at % 3] += u32(at)
    return values[-1]
"""


class Writer:
    """Writes a random program. Every variable keeps one type, so that CPython can wrap it."""

    def __init__(self, random, memory=True):
        self.random = random
        self.memory = memory  # whether it may use the array `table`
        self.helpers = []
        self.can_assign = False  # whether `:=` may stand here
        self.count = 0

    def fresh(self):
        self.count += 1
        return self.count

    def literal(self, kind):
        return int(
            cpython.WRAPPING[kind](self.random.choice([*NUMBERS, self.random.getrandbits(64)]))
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
            lambda: f"({inner()} {pick('+-*&|^')} {inner(pick(NARROWER.get(kind, [kind])))})",
        ]
        if self.memory:
            forms += [
                lambda: f"{kind}(table[{inner('i32')} % 6 - 3])",
                lambda: f"{kind}(bump(table, {inner('i32')}))",
                lambda: f"{pick(['sum', 'max'])}({self.generator(kind, names, depth)})",
            ]
        if own and self.can_assign:
            forms += [lambda: f"({pick(own)} := {inner()})"]
        if self.helpers:
            forms += [lambda: f"{kind}({pick(self.helpers)}({inner('i32')}, {inner('u32')}))"] * 2
        return pick(forms)()

    def generator(self, kind, names, depth):
        name, outer, self.can_assign = f"item{self.fresh()}", self.can_assign, False
        element = self.value(kind, names | {name: "u32"}, depth - 1)
        self.can_assign = outer
        return f"{element} for {name} in {self.random.choice(['table', '(u32(0), table[1])'])}"

    def test(self, names, depth):
        pick = self.random.choice
        kind = pick(list(names.values()))
        if self.memory and depth > 0 and self.random.random() < 0.1:
            return f"{pick(['any', 'all'])}({self.generator(kind, names, depth + 1)})"
        if depth > 0 and self.random.random() < 0.4:
            first, second = self.test(names, depth - 1), self.test(names, depth - 1)
            return f"({pick(['', 'not '])}{first} {pick(['and', 'or'])} {second})"
        text = self.value(kind, names, depth)
        for _ in range(pick([1, 1, 1, 2])):
            other = (
                pick([self.value(kind, names, depth), pick(NUMBERS)])
                if ")" in text
                else pick(NUMBERS)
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
        nesting = ["if", "for", "while", "items", "with"] if depth > 0 else []
        forms = ["assign", "assign", "trace", "swap", *nesting]
        form = pick([form for form in forms if self.memory or form not in ("swap", "items")])
        if form == "trace":
            return [f"trace({pick([1, 2, self.fresh()])})"]
        if form == "assign":
            name = pick(list(names))
            return [f"{name} {pick(['=', '=', '+=', '^='])} {self.value(names[name], names, 2)}"]
        if form == "swap":
            name, element = pick(list(names)), f"table[{self.value('i32', names, 1)} % 3]"
            return [f"{name}, {element} = {names[name]}({element}), {name}"]
        if form == "with":
            return ["with ttc.zone('z'):", *self.block(names, depth - 1, leave, in_loop)]
        if form == "items":
            index = f"at{self.fresh()}"
            head = [f"for _, {index} in {self.pairs(names)}:", f"    {index} = i32({index})"]
            body = self.block(names | {index: "i32"}, depth - 1, leave, True)
        elif form == "if":
            head, body = (
                [f"if {self.test(names, 1)}:"],
                self.block(names, depth - 1, leave, in_loop),
            )
        elif form == "while":
            fuel = f"fuel{self.fresh()}"
            head = [f"{fuel} = 0", f"while ({fuel} := {fuel} + 1) < 4 and {self.test(names, 1)}:"]
            body = self.block(names, depth - 1, leave, True)
        else:
            index = f"at{self.fresh()}"
            small = [f"{self.value('i32', names, 1)} % 7 - 3", pick([-2, 0, 3])]
            step = pick([1, -1, 2, -3, f"({self.value('i32', names, 0)} % 5 - 2 or 1)"])
            loop = pick(
                [f"range({pick(small)}, {pick(small)}, {step})", "range(3)", "ttc.unroll(range(2))"]
            )
            head = [f"for {index} in {loop}:", f"    {index} = i32({index})"]
            body = self.block(names | {index: "i32"}, depth - 1, leave, True)
        tail = ["else:", *self.block(names, depth - 1, leave, in_loop)] if pick([0, 1]) else []
        return [*head, *body, *tail]

    def pairs(self, names):
        pick = self.random.choice
        kind = pick(["u8", "u32", "i32"])
        start = f"{kind}({self.value(kind, names, 0)} % 4 + 252)"
        known = pick(["table", "range(u8(254), 257)", "range(5, 0, -2)"])
        first, second = (pick([known, f"range({start}, 258, {pick([1, 2])})"]) for _ in range(2))
        forms = [f"enumerate({first})", f"enumerate(reversed({first}))", f"zip({first}, {second})"]
        return pick([*forms, f"ttc.unroll(enumerate({known}))"])

    def helper(self, captured):
        """It reads the variables around it, which change between its calls."""
        name, own = f"helper{self.fresh()}", {"x": "i32", "y": "u32"}
        lines = [*self.random.choice([[], [], ["@again"]]), *self.random.choice(MARKINGS)]
        lines += [f"def {name}(x, y):", f"    y ^= {self.value('u32', captured, 1)}"]
        self.can_assign = True
        lines += [*self.block(own, 1, "return x"), "    return i32(y)"]
        self.can_assign = False
        self.helpers.append(name)
        return [f"    {line}" for line in lines]

    def program(self):
        names = PARAMETERS | LOCALS
        lines = [f"def f({', '.join(PARAMETERS)}):", "    table = ttc.array(u32, 3)"]
        lines += [f"    {name} = {kind}({self.literal(kind)})" for name, kind in LOCALS.items()]
        for _ in range(self.random.randint(0, 2)):
            lines += self.helper(names)
        leave, self.can_assign = f"return {', '.join(names)}, *table", True
        lines += [*self.block(names, 2, leave), f"    {leave}"]
        return CALLBACKS + "\n".join(lines) + "\n"
