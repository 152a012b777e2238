"""Random block expressions agree with NumPy."""

import os
import random

from support.blocks import Buffer, Program, assert_close, evaluate, over_chips

SEEDS = range(int(os.environ.get("TTC_TEST_SEEDS", "4")))
PER_KERNEL = 8


class Generator:
    """Expressions for a result of one shape. Every part stays within about -1 to 1."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shape = self.random.choice([(1, 1), (2, 1), (1, 3), (2, 3), (1, 10), (3, 2)])
        self.inputs = {}

    def block(self, rows, columns, layout="TILED"):
        format = self.random.choice(["bf16", "fp32", "bfp8"][: 3 if layout == "TILED" else 2])
        name = f"{format}_{rows}x{columns}_{layout.lower()}"
        self.inputs[name] = Buffer((rows, columns), format, layout)
        return name

    def leaf(self):
        rows, columns = self.shape
        kind = self.random.choice(["sum", "max"])
        scale = " / 16" if kind == "sum" else ""
        choices = [lambda: self.block(rows, columns)] * 6 + [
            lambda: f"{self.block(columns, rows)}.T",
            lambda: f"tilize({self.block(rows, columns, 'ROW_MAJOR')})",
            lambda: f"bcast_cols({self.block(rows, 1)})",
            lambda: f"bcast_rows({self.block(1, columns)})",
            lambda: f"bcast_scalar({self.block(1, 1)})",
            lambda: f"({self.block(rows, 1)} @ {self.block(1, columns)} / 8)",
            lambda: f"(({self.leaf()} + {self.block(rows, 1)} @ {self.block(columns, 1)}.T) / 8)",
        ]
        if columns == 1:
            choices.append(lambda: f"(row_{kind}({self.block(rows, 2)}){scale})")
        if rows == 1:
            choices.append(lambda: f"(col_{kind}({self.block(2, columns)}){scale})")
        if rows == columns == 1:
            choices.append(lambda: f"block_max({self.block(2, 1)})")
        return self.random.choice(choices)()

    def expression(self, depth):
        if depth == 0:
            return self.leaf()
        form = self.random.choice(
            ["(({} + {}) * 0.5)", "(({} - {}) / 2)", "({} * {})", "maximum({}, {})"] * 2
            + ["tanh({} + {} * {})", "minimum({}, 0.5)", "(-{})", "relu({})", "exp({} - 1)"]
        )
        depths = [
            self.random.randint(max(depth - 2, 0), depth - 1) for _ in range(form.count("{}"))
        ]
        return form.format(*map(self.expression, depths))


@over_chips("seed", SEEDS)
def test_generated_expressions(device, tmp_path, seed):
    generator = Generator(seed)
    expressions = []
    while len(expressions) < PER_KERNEL and len(generator.inputs) < 16:
        expressions.append(generator.expression(3))
    formats = [generator.random.choice(["bf16", "fp32", "bfp8"]) for _ in expressions]
    outputs = {f"z{i}": Buffer(generator.shape, format) for i, format in enumerate(formats)}
    body = "\n".join(f"z{i}.store({expression})" for i, expression in enumerate(expressions))
    options = f"fp32_accumulate={seed % 4 in (1, 2)}"
    program = Program(device, tmp_path, body, generator.inputs, outputs, options=options)
    for expression, result in zip(expressions, program.run().values(), strict=True):
        # The error is measured against the parts, which may be larger than the result.
        expected = evaluate(expression, program.values, result.shape)
        assert_close(result + 1, expected + 1, 0.02, expression)
