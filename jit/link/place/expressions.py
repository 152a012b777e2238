"""Evaluates a linker script's expressions against a placement that is still being made."""

from collections.abc import Collection

from ttc.diagnostics import suggest
from ttc.link.arithmetic import BINARY, MASK, UNARY
from ttc.link.elf import align
from ttc.link.place.placement import Placement
from ttc.link.script.model import Expression, Script, script_error

_GIVE_ADDRESSES = ("ABSOLUTE", "ADDR", "LOADADDR", "ORIGIN")
_OF_OUTPUT = {"ADDR": "address", "LOADADDR": "load_address", "SIZEOF": "size"}
_OF_OUTPUT |= {"ALIGNOF": "alignment"}


class Evaluator:
    """A script may use a value before it is set. Such a value comes from the `previous` run."""

    def __init__(
        self,
        script: Script,
        now: Placement,
        previous: Placement | None,
        in_objects: Collection[str],
    ) -> None:
        self.script, self.now, self.previous, self.in_objects = script, now, previous, in_objects
        self.dot = 0
        self.line = 0
        self.looked_ahead = False
        self.address_symbols = {".", *in_objects}

    def value(self, expression: Expression) -> int:
        match expression:
            case int():
                return expression
            case ["symbol", name]:
                return self.dot if name == "." else self._symbol(name)
            case ["call", function, *arguments]:
                return self._call(function, arguments) & MASK
            case ["?", condition, if_true, if_false]:
                return self.value(if_true if self.value(condition) else if_false)
            case [operator, operand]:
                return UNARY[operator](self.value(operand)) & MASK
        operator, left, right = expression[0], self.value(expression[1]), self.value(expression[2])
        if operator in ("/", "%") and right == 0:
            if self.provisional:
                return 0
            raise script_error(self.script, self.line, "E0403", "division by zero")
        return BINARY[operator](left, right) & MASK

    @property
    def provisional(self) -> bool:
        """Whether some value so far was a guess, so that a bad result proves nothing."""
        return self.looked_ahead and self.previous is None

    def is_address(self, expression: Expression) -> bool:
        """Inside an output section, GNU ld reads a plain number as an offset from its start."""
        match expression:
            case ["symbol", name]:
                return name in self.address_symbols
            case ["call", "ALIGN", _]:
                return True
            case ["call", "ALIGN" | "MAX" | "MIN", *operands] | ["?", _, *operands]:
                return any(self.is_address(operand) for operand in operands)
            case ["call", function, *_]:
                return function in _GIVE_ADDRESSES
            case ["+" | "-" | "*" | "/" | "%" | "&" | "|" | "^" | "<<" | ">>", left, right]:
                return self.is_address(left) != self.is_address(right)
        return False

    def _symbol(self, name: str) -> int:
        if name in self.now.symbols:
            return self.now.symbols[name]
        self.looked_ahead = True
        if self.previous is None:
            return 0
        self._require(name, self.previous.symbols, "symbol")
        return self.previous.symbols[name]

    def _call(self, function: str, arguments: list[Expression]) -> int:
        match function, arguments:
            case "DEFINED", [["symbol", name]]:
                return name in self.now.symbols or name in self.in_objects
            case "ORIGIN" | "LENGTH", [["symbol", name]]:
                self._require(name, self.now.regions, "memory region")
                region = self.now.regions[name]
                return region.start if function == "ORIGIN" else region.size
            case _, [["symbol", name]] if function in _OF_OUTPUT:
                return self._of_output(name, _OF_OUTPUT[function])
            case "ABSOLUTE", [operand]:
                return self.value(operand)
            case "ALIGN", [alignment]:
                return align(self.dot, self.value(alignment) or 1)
            case "ALIGN", [operand, alignment]:
                return align(self.value(operand), self.value(alignment) or 1)
            case "MAX" | "MIN", [left, right]:
                return (max if function == "MAX" else min)(self.value(left), self.value(right))
        known = (*_GIVE_ADDRESSES, *_OF_OUTPUT, "ALIGN", "DEFINED", "LENGTH", "MAX", "MIN")
        if function in known:
            message, hint = f"`{function}` does not take these arguments", None
        else:
            message, hint = f"there is no function `{function}`", suggest(function, known)
        raise script_error(self.script, self.line, "E0403", message, hint)

    def _of_output(self, name: str, field: str) -> int:
        outputs = self.now.outputs
        if name not in outputs:
            self.looked_ahead = True
            if self.previous is None:
                return 0
            outputs = self.previous.outputs
            self._require(name, outputs, "output section")
        return int(getattr(outputs[name], field))

    def _require(self, name: str, known: Collection[str], what: str) -> None:
        if name not in known:
            message = f"there is no {what} `{name}`"
            raise script_error(self.script, self.line, "E0403", message, suggest(name, known))
