"""Evaluates a linker script's expressions against a placement that is still being made."""

from collections.abc import Collection

from ttc.diagnostics import suggest
from ttc.link.arithmetic import BINARY, COMPARISONS, MASK, UNARY
from ttc.link.elf import align
from ttc.link.place.placement import Output, Placement
from ttc.link.script.model import Expression, Script, script_error

_FUNCTIONS = (
    "ABSOLUTE",
    "ADDR",
    "ALIGN",
    "ALIGNOF",
    "DEFINED",
    "LENGTH",
    "LOADADDR",
    "MAX",
    "MIN",
    "ORIGIN",
    "SIZEOF",
)
_CONDITIONS = (*COMPARISONS, "&&", "||")

Value = tuple[int, int | None]
"""An offset, and the start of the section that it is from: 0 if absolute, None for a number."""


class Evaluator:
    """A script may use a value before it is set. Such a value comes from the `previous` run.

    As in GNU ld, arithmetic within an output section is on offsets from its start: there
    `. = MAX(., 0x100)` makes the section 0x100 bytes long.
    """

    def __init__(
        self,
        script: Script,
        now: Placement,
        previous: Placement | None,
        in_objects: Collection[str],
    ) -> None:
        self.script, self.now, self.previous, self.in_objects = script, now, previous, in_objects
        self.dot = 0
        self.section: int | None = None  # its start, between an output section's braces
        self.line = 0
        self.looked_ahead = False

    def absolute(self, expression: Expression) -> int:
        """An expression's value as an address or a number, and not an offset."""
        offset, base = self._value(expression)
        return offset + (base or 0) & MASK

    def assigned(self, expression: Expression) -> tuple[int, int]:
        """The address that an assignment gives, and the start of its section, or 0."""
        offset, base = self._value(expression)
        base = (self.section or 0) if base is None else base
        return offset + base & MASK, base

    def holds(self, condition: Expression) -> bool:
        """Whether a condition is true."""
        return self._value(condition)[0] != 0

    def _value(self, expression: Expression) -> Value:
        match expression:
            case int():
                return self._number(expression)
            case ["symbol", name]:
                return self._here(self.dot) if name == "." else self._symbol(name)
            case ["call", function, *arguments]:
                return self._call(function, arguments)
            case ["?", condition, if_true, if_false]:
                return self._value(if_true if self.holds(condition) else if_false)
            case [operator, operand]:
                offset, base = self._value(operand)
                return UNARY[operator](offset) & MASK, base
        return self._binary(*expression)

    def _binary(self, operator: str, first: Expression, second: Expression) -> Value:
        left, right, base, are_alike = self._operands(first, second)
        if operator in ("/", "%") and right == 0:
            if self.looked_ahead and self.previous is None:  # a guess, which proves nothing
                return self._number(0)
            raise script_error(self.script, self.line, "E0403", "division by zero")
        result = BINARY[operator](left, right) & MASK
        if operator in _CONDITIONS:
            return result, None
        return self._number(result) if are_alike else (result, base)

    def _operands(self, first: Expression, second: Expression) -> tuple[int, int, int | None, bool]:
        """Two offsets from one base, and whether both are addresses or both numbers."""
        (left, base), (right, other) = self._value(first), self._value(second)
        if base is None or other is None or base == other:
            return left, right, other if base is None else base, base == other
        return left + base & MASK, right + other & MASK, 0, True

    def _number(self, number: int) -> Value:
        """Outside an output section, it is an absolute address."""
        return number & MASK, 0 if self.section is None else None

    def _here(self, address: int) -> Value:
        base = self.section or 0
        return address - base & MASK, base

    def _symbol(self, name: str) -> Value:
        known = self.now
        if name not in known.symbols:
            self.looked_ahead = True
            if self.previous is None:
                return self._number(0)
            known = self.previous
            self._require(name, known.symbols, "symbol")
        address, base = known.symbols[name], known.bases.get(name)
        return (address - base & MASK, base) if base else self._number(address)

    def _call(self, function: str, arguments: list[Expression]) -> Value:
        match function, arguments:
            case "DEFINED", [["symbol", name]]:
                return name in self.now.symbols or name in self.in_objects, None
            case "ORIGIN" | "LENGTH", [["symbol", name]]:
                self._require(name, self.now.regions, "memory region")
                at = self.now.regions[name]
                return self._here(at.start) if function == "ORIGIN" else (at.size, None)
            case "ADDR" | "LOADADDR" | "SIZEOF" | "ALIGNOF", [["symbol", name]]:
                output = self._output(name)
                return self._of_output(function, output) if output else self._number(0)
            case "ABSOLUTE", [operand]:
                return self.absolute(operand), 0
            case "ALIGN", [alignment]:
                return self._here(align(self.dot, self.absolute(alignment) or 1))
            case "ALIGN", [first, second]:
                offset, step, base, _ = self._operands(first, second)
                return align(offset, step or 1) & MASK, base
            case "MAX" | "MIN", [first, second]:
                left, right, base, _ = self._operands(first, second)
                return (max if function == "MAX" else min)(left, right), base
        if function in _FUNCTIONS:
            message, hint = f"`{function}` does not take these arguments", None
        else:
            message, hint = f"there is no function `{function}`", suggest(function, _FUNCTIONS)
        raise script_error(self.script, self.line, "E0403", message, hint)

    def _of_output(self, function: str, output: Output) -> Value:
        if function == "ADDR":
            return 0, output.address
        if function == "LOADADDR":
            return output.load_address, 0
        return output.size if function == "SIZEOF" else output.alignment, None

    def _output(self, name: str) -> Output | None:
        if name in self.now.outputs:
            return self.now.outputs[name]
        self.looked_ahead = True
        if self.previous is None:
            return None
        self._require(name, self.previous.outputs, "output section")
        return self.previous.outputs[name]

    def _require(self, name: str, known: Collection[str], what: str) -> None:
        if name not in known:
            message = f"there is no {what} `{name}`"
            raise script_error(self.script, self.line, "E0403", message, suggest(name, known))
