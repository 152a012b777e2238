"""A RISC, which is RV32IM. A word whose low bits are not 11 is a Tensix instruction, rotated."""

from ttc.sim.accounting import charging
from ttc.sim.accounting.state import FETCH
from ttc.sim.bus import load_register, store_register
from ttc.sim.calls import MAX_CALLS
from ttc.sim.compiled import WORD, leading_zeros, native
from ttc.sim.ethernet.base_firmware import run_routine
from ttc.sim.ethernet.state import ECALL, YIELD_ROUTINE
from ttc.sim.hazards import check_arrived, check_exit, check_read, check_reserved, check_write
from ttc.sim.pipeline import await_operands, delay_result, fetch, predict, start_load, start_store
from ttc.sim.polling import is_polling, note_load, note_progress, wake_pollers
from ttc.sim.private_ram import is_private, merged, store_private
from ttc.sim.state import MAX_RAM, POLLING, RUNNING, Chip, Core, Risc
from ttc.sim.strict.riscs import check_instruction
from ttc.sim.tensix.expanders import push
from ttc.sim.violations import Illegal

_LOAD, _FENCE, _IMMEDIATE, _AUIPC, _STORE, _REGISTER = 0x03, 0x0F, 0x13, 0x17, 0x23, 0x33
_SET_TUNING_BITS = 0x7C002073  # csrrs zero, cfg0, any register
_LUI, _BRANCH, _JALR, _JAL = 0x37, 0x63, 0x67, 0x6F
_RA = 1


@native
def _arithmetic(function: int, alternate: bool, a: int, b: int) -> int:
    if function == 0:
        return a - b if alternate else a + b
    if function == 1:
        return a << (b & 31)
    if function == 2:
        return 1 if a < b else 0
    if function == 3:
        return 1 if a & WORD < b & WORD else 0
    if function == 4:
        return a ^ b
    if function == 5:
        return (a if alternate else a & WORD) >> (b & 31)
    return a | b if function == 6 else a & b


@native
def _multiply_or_divide(function: int, a: int, b: int) -> int:
    if function == 0:
        return a * b
    if function < 4:
        return (a & WORD if function == 3 else a) * (b if function == 1 else b & WORD) >> 32
    if b == 0:
        return a if function & 2 else -1
    if function & 1:
        a, b = a & WORD, b & WORD
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return a - quotient * b if function & 2 else quotient


@native
def _load_shared(chip: Chip, core: Core, risc: Risc, address: int, size: int, rd: int) -> int:
    """The word that holds an address, for any load but an aligned one from private RAM."""
    core.subject = address
    if address & size - 1:
        raise Illegal("a misaligned load")
    if risc.account.stage:
        charging.charge_load(chip, core, risc, address & ~3)
    if address < core.l1_size:
        check_read(core, address, size)
        word = int(core.l1_words[address >> 2] & WORD)
        note_load(risc, address & ~3, word)
        start_load(risc, rd, core.timing.l1_load)
    elif size == 4:
        word = load_register(chip, core, risc, address)
        if risc.status == RUNNING:
            start_load(risc, rd, core.timing.register_load)
    else:
        raise Illegal("a load of less than a word from outside L1 and RAM")
    core.subject = -1
    return word


@native
def _store_shared(chip: Chip, core: Core, risc: Risc, address: int, size: int, value: int) -> None:
    core.subject = address
    if address & size - 1:
        raise Illegal("a misaligned store")
    if address < core.l1_size:
        if core.is_ethernet and not (core.port.shares_risc and address == core.port.run_word):
            check_reserved(core.port, address, size)
        check_arrived(core, address, size)
        start_store(core, risc, address)
        word = merged(core.l1_words[address >> 2], address, size, value)
        if word != core.l1_words[address >> 2]:
            check_write(core, address, size)
            core.l1_words[address >> 2] = word
            note_progress(risc)
            wake_pollers(core, risc.clock)
    elif size == 4:
        store_register(chip, core, risc, address, value & WORD)
    else:
        raise Illegal("a store of less than a word to outside L1 and RAM")
    core.subject = -1


@native
def _extended(word: int, address: int, function: int) -> int:
    """The part of a word that a load asks for."""
    bits = 8 << (function & 3)
    value = word >> 8 * (address & 3) << 64 - bits >> 64 - bits
    return value & (1 << bits) - 1 if function & 4 else value


@native
def _track_calls(chip: Chip, core: Core, risc: Risc, word: int, target: int) -> None:
    """Keeps the call chain. Firmware calls through a pointer only to enter a kernel or to yield."""
    chain, link = risc.at, word >> 7 & 31
    if link:
        chain.calls[chain.depth & MAX_CALLS - 1] = chain.pc
        chain.depth += 1
        by_pointer = word & 0x7F == _JALR and link == _RA != word >> 15 & 31
        yields = core.is_ethernet and target == YIELD_ROUTINE
        if by_pointer and not risc.kernel_depth and not yields:
            risc.kernel_depth = chain.depth
        charging.note_call(chip, core, risc)
    elif chain.depth and target == chain.calls[chain.depth - 1 & MAX_CALLS - 1] + 4:
        if chain.depth == risc.kernel_depth:
            check_exit(core, risc)
            risc.kernel_depth = 0
        chain.depth -= 1
        charging.note_return(risc)


@native
def _has_no_effect(word: int) -> bool:
    """Blackhole's `fence`, and setting bits of the register that tunes its pipeline."""
    return word & 0x707F == _FENCE or word & 0xFFF07FFF == _SET_TUNING_BITS


@native
def run_risc(chip: Chip, core: Core, risc: Risc, horizon: int) -> None:
    """Runs until `horizon`, or until the RISC sleeps or stalls."""
    if risc.account.stage:
        charging.charge_sleep(chip, core, risc)
    _execute(chip, core, risc, horizon)
    risc.left_as = risc.status


@native
def _execute(chip: Chip, core: Core, risc: Risc, horizon: int) -> None:
    """A stalled instruction has had no effect, and runs again when the RISC wakes."""
    x, pc = risc.x, risc.at.pc
    core.agent, core.subject = risc.index, -1
    while risc.clock < horizon and risc.status == RUNNING:
        risc.at.pc = pc
        if pc & 3 or pc >= core.l1_size:
            raise Illegal("a jump to an address that holds no instruction")
        word = core.l1_words[(pc & WORD) >> 2]  # sign-extended, as immediates need it
        if core.strict.on:
            check_instruction(core, risc, word)
        opcode, rd, function = word & 0x7F, word >> 7 & 31, word >> 12 & 7
        a, b, upper = x[word >> 15 & 31], x[word >> 20 & 31], word >> 25
        target, branches = pc + 4, False
        if risc.clock < risc.all_ready_at:
            await_operands(risc, word)
        # Of the shifts, only `srai` has a bit set above the count.
        if opcode == _IMMEDIATE and (function & 3 != 1 or not upper & ~(function << 3 & 32)):
            x[rd] = _arithmetic(function, function == 5 and upper != 0, a, word >> 20)
        elif opcode == _REGISTER and (upper == 0 or (upper == 32 and function in (0, 5))):
            x[rd] = _arithmetic(function, upper != 0, a, b)
        elif opcode == _REGISTER and upper == 1:
            x[rd] = _multiply_or_divide(function, a, b)
            if function < 4:
                delay_result(risc, rd, core.timing.multiply_latency)
                risc.clock += core.timing.multiply - 1
            else:
                risc.clock += max(core.timing.divide_least, 33 - leading_zeros(a)) - 1
        elif opcode == _BRANCH and function >> 1 != 1:
            holds = a == b if function < 4 else a < b if function < 6 else a & WORD < b & WORD
            branches = True
            if holds != function & 1:
                offset = word >> 19 & -4096 | word << 4 & 0x800 | word >> 20 & 0x7E0
                target = pc + (offset | word >> 7 & 0x1E) & WORD
        elif opcode == _LOAD and function & 3 != 3 and function != 6:
            address, size = a + (word >> 20) & WORD, 1 << (function & 3)
            if is_private(risc, address, size):
                value = risc.ram[address >> 2 & MAX_RAM // 4 - 1]
                delay_result(risc, rd, core.timing.ram_load)
            else:
                value = _load_shared(chip, core, risc, address, size, rd)
                if risc.status != RUNNING:
                    return
            x[rd] = value if size == 4 else _extended(value, address, function)
        elif opcode == _STORE and function < 3:
            address = a + (upper << 5 | rd) & WORD
            if is_private(risc, address, 1 << function):
                store_private(risc, address, 1 << function, b)
            else:
                _store_shared(chip, core, risc, address, 1 << function, b)
                if risc.status > POLLING:
                    return
        elif opcode in (_LUI, _AUIPC):
            x[rd] = (word & -4096) + (pc if opcode == _AUIPC else 0)
        elif opcode == _JAL or (opcode == _JALR and function == 0):
            offset = word >> 11 & -0x100000 | word & 0xFF000 | word >> 9 & 0x800
            offset |= word >> 20 & 0x7FE
            target = (pc + offset if opcode == _JAL else a + (word >> 20) & ~1) & WORD
            x[rd], branches = pc + 4, True
        elif word & 3 != 3 and word != 0 and not core.is_ethernet:
            note_progress(risc)
            push(core, risc, ((word & WORD) >> 2 | word << 30) & WORD)
            if risc.status != RUNNING:
                return
        elif word == ECALL:
            run_routine(chip, core, risc)
            if risc.status != RUNNING:
                return
        elif not (core.family.has_fence and _has_no_effect(word)):
            raise Illegal("an instruction that these RISCs do not have")
        x[0] = 0
        risc.clock += 1
        if branches:
            predict(core, risc, pc, target)
        if risc.account.stage:
            charging.charge_instruction(chip, core, risc, word, opcode == _STORE)
        if branches or not target & 15:
            risc.clock += fetch(core, risc, target, target != pc + 4)
            if risc.account.stage:
                charging.charge(chip, core, risc, risc.at, FETCH, risc.clock)
            if branches and opcode != _BRANCH:
                _track_calls(chip, core, risc, word, target)
            if target <= pc and is_polling(core, risc, target):
                risc.status = POLLING
        pc = target
        chip.instructions += 1
    risc.at.pc = pc
