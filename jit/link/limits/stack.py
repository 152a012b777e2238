"""The worst-case stack, from machine code: the deepest chain of calls, with each one's frame.

Every path is followed, rather than each prologue read, because the outliner moves parts of
prologues into shared functions. The language has no recursion, no function pointers and no frames
of variable size, so the bound is exact for the paths that the code has.
"""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain
from struct import iter_unpack
from typing import NamedTuple

from ttc.abi.services import SERVICE_PREFIX
from ttc.chips import riscv
from ttc.diagnostics import Diagnostic, Error
from ttc.link.linked import Linked, Term
from ttc.link.reader import Executable, Extent, read_executable

Chain = tuple[Term, ...]

# A yield's one indirect call is to the base firmware. Its frames are not documented: this is
# ttc's allowance for them. That of ttsim 1.10.0 takes 272 bytes.
_YIELD, _BASE_FIRMWARE = "yield_to_base", Term("the base firmware", 384)
_LEAVE = "leave_to_base"  # it takes no stack, and never returns

_ADDI_SP_SP = riscv.encode("addi", riscv.SP, riscv.SP)
_WRITES_REGISTER = (riscv.OP, riscv.OP_IMM, riscv.LUI, riscv.AUIPC, riscv.LOAD)
_CONSTANT_WINDOW = 8  # words before a change of sp in which LLVM builds a large constant


class Bound(NamedTuple):
    """The most stack that a function and its callees take."""

    deepest: Chain
    at_indirect_call: Chain  # the deepest chain that ends in one; empty if there is none
    left_on_stack: int  # when it returns: not 0 for an outlined prologue


def measure_firmware(firmware: Linked) -> Linked:
    """`firmware` with its stack filled in. Its indirect call is that of the kernel."""
    bound = worst_case(read_executable(firmware.elf))
    return firmware._replace(stack=bound.deepest, stack_under_kernel=bound.at_indirect_call)


def measure_kernel(kernel: Linked, firmware: Linked) -> Linked:
    """`kernel` with its stack filled in, from the firmware's entry."""
    under = [Term(f"{name} (firmware)", size) for name, size in firmware.stack_under_kernel]
    serves = any(name.startswith(SERVICE_PREFIX) for name in firmware.exports)
    callees = [read_executable(firmware.elf)] if serves else []
    bound = worst_case(read_executable(kernel.elf), *callees)
    return kernel._replace(stack=(*under, *bound.deepest))


def worst_case(executable: Executable, *callees: Executable) -> Bound:
    """The deepest chain of calls from the entry point, which may lead into the `callees`."""
    return _Walker(executable, *callees).bound(executable.entry)


def _depth(frames: Chain) -> int:
    return sum(frame.bytes for frame in frames)


class _Walker:
    def __init__(self, *executables: Executable) -> None:
        self.words: dict[int, int] = {}
        for segment in chain.from_iterable(each.segments for each in executables):
            if segment.executable:
                words = iter_unpack("<I", segment.data[: len(segment.data) & ~3])
                self.words |= {segment.address + 4 * n: word for n, (word,) in enumerate(words)}
        functions = chain.from_iterable(each.functions for each in executables)
        self.functions = sorted(functions, key=lambda function: function.address)
        self.starts = [function.address for function in self.functions]
        self.bounds: dict[int, Bound | None] = {}  # None while a function is being walked

    def bound(self, entry: int) -> Bound:
        index = bisect_right(self.starts, entry) - 1
        function = self.functions[index] if index >= 0 else Extent("", 0, 0)
        if entry >= function.address + function.size:
            function = Extent(f"{entry:#x}", entry, 4 * len(self.words))
        if function.name == _LEAVE:
            return Bound((), (), 0)
        if entry not in self.bounds:
            self.bounds[entry] = None
            self.bounds[entry] = self._walk(function, entry)
        bound = self.bounds[entry]
        if bound is None:
            raise _unbounded(f"`{function.name}` calls itself")
        return bound

    def _walk(self, function: Extent, entry: int) -> Bound:
        words, name = self.words, function.name
        inside = range(function.address, function.address + function.size, 4)
        chains: list[Chain] = [(Term(name, 0),)]
        indirect: list[Chain] = []
        seen: set[int] = set()
        pending = [(entry, 0)]
        tables: list[int] = []  # the depth at each jump through a table
        left = 0

        def call(target: int, depth: int) -> int:
            inner = self.bound(target)
            chains.append((Term(name, depth), *inner.deepest))
            if inner.at_indirect_call:
                indirect.append((Term(name, depth), *inner.at_indirect_call))
            return depth + inner.left_on_stack

        def starts() -> Iterator[tuple[int, int]]:
            """A jump through a table may land on any code that nothing else reaches."""
            for pc in chain(inside, [None]):
                while pending:
                    yield pending.pop()
                if pc is None or not tables:
                    return
                if pc not in seen:
                    yield pc, max(tables)

        for pc, depth in starts():
            while pc in inside and pc not in seen and pc in words:
                seen.add(pc)
                word = words[pc]
                opcode, rd = word & 0x7F, word >> 7 & 31
                if opcode == riscv.BRANCH:
                    pending.append((pc + riscv.branch_offset(word), depth))
                elif opcode == riscv.JAL or opcode == riscv.JALR:
                    target = self._target(pc, word)
                    if rd == riscv.ZERO:
                        if target is None and word >> 15 & 31 in (riscv.RA, riscv.T0):
                            left = depth
                        elif target is None:
                            tables.append(depth)
                        elif target in inside:
                            pending.append((target, depth))
                        else:
                            left = call(target, depth)
                        break
                    if rd == riscv.TP:  # a mark; one that is linked in keeps two words below sp
                        chains.append((Term(name, depth + 8 * (target is not None)),))
                    elif target is not None:
                        depth = call(target, depth)
                    elif name == _YIELD:
                        chains.append((Term(name, depth), _BASE_FIRMWARE))
                    else:
                        indirect.append((Term(name, depth),))
                elif rd == riscv.SP and opcode in _WRITES_REGISTER:
                    depth = self._moved_sp(name, pc, word, depth)
                    chains.append((Term(name, depth),))
                pc += 4
        return Bound(max(chains, key=_depth), max(indirect, key=_depth, default=()), left)

    def _target(self, pc: int, word: int) -> int | None:
        """Where a jal or a jalr goes, if the code says."""
        if word & 0x7F == riscv.JAL:
            return pc + riscv.jump_offset(word)
        before = self.words.get(pc - 4, 0)
        if before & 0x7F == riscv.AUIPC and before >> 7 & 31 == word >> 15 & 31:
            return (pc - 4 + (before & ~0xFFF) + riscv.signed(word >> 20, 12)) & riscv.WORD
        return None

    def _moved_sp(self, name: str, pc: int, word: int, depth: int) -> int:
        """The depth after an instruction that writes sp."""
        if word & 0xFFFFF == _ADDI_SP_SP:
            sets_up = self.words.get(pc - 4, 0) & 0xFFF == riscv.encode("lui", riscv.SP)
            return 0 if sets_up else depth - riscv.signed(word >> 20, 12)
        instruction = riscv.decode(word)
        assert instruction is not None
        if instruction.name == "lui":
            return 0
        if instruction.name in ("add", "sub") and instruction.rs1 == riscv.SP:
            amount = self._constant(pc, instruction.rs2)
            if amount is not None:
                return depth + (amount if instruction.name == "sub" else -amount)
        raise _unbounded(f"`{name}` sets sp with `{riscv.render(instruction, pc)}`")

    def _constant(self, pc: int, register: int) -> int | None:
        """What the instructions just before `pc` leave in `register`, if it is a constant."""
        if register == riscv.ZERO:
            return 0
        for earlier in range(pc - 4, pc - 4 - 4 * _CONSTANT_WINDOW, -4):
            instruction = riscv.decode(self.words.get(earlier, 0))
            if instruction is None or instruction.rd != register:
                continue
            if instruction.name == "lui":
                return riscv.signed(instruction.imm << 12)
            base = self._constant(earlier, instruction.rs1)
            if base is None or instruction.name not in ("addi", "slli"):
                return None
            return base + instruction.imm if instruction.name == "addi" else base << instruction.imm
        return None


def _unbounded(reason: str) -> Error:
    return Error(Diagnostic("E0433", f"the stack has no bound: {reason}"))
