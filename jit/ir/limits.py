"""Bounds on what a build will attempt, so that any input is answered quickly."""

FILE_BYTES = 1 << 20
NESTING = 200  # levels of the syntax tree
CALL_DEPTH = 100
INTEGER_BITS = 4096  # of a constant
SEQUENCE_LENGTH = 1 << 16  # of a constant tuple or string, nested items included
UNROLL = 4096  # copies of one loop's body
FOLDING_STEPS = 100_000  # statements and calls evaluated to get one constant
STEPS = 400_000  # statements and calls evaluated for one RISC
EXPRESSIONS = 2_000_000  # likewise, since one statement may have any number
OPERATIONS = 60_000  # left in one RISC's program
LIVE_VALUES = 4096  # at one point of it
ARRAY_LENGTH = 1 << 20
SWEEP_VARIANTS = 4096
