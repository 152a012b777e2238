"""Charges a RISC's cycles as they pass. Each charge covers the time since the last, so they add up.

An account runs from the firmware's last reading of the clock before a kernel to its first after.
"""

from ttc.chips.activity import MAX_PAUSES
from ttc.sim.accounting.state import (
    CALL,
    CORE_TOTALS,
    FETCH,
    FIRMWARE,
    FIRST_CALL,
    IN_KERNEL,
    ISSUE,
    KERNEL,
    MAILBOX,
    MAX_CALLING_LOOP,
    MAX_LOOP,
    NOC,
    OFF,
    POLL,
    RETURNED,
    ROWS,
    VECTOR,
    Account,
    Ledger,
)
from ttc.sim.calls import MAX_CALLS, CallChain
from ttc.sim.compiled import native
from ttc.sim.state import AT_MAILBOX, BRISC, NCRISC, NOC_FULL, POLLING, Chip, Core, Risc
from ttc.sim.tensix.state import QUEUE_SIZE
from ttc.sim.tensix.state import VECTOR as VECTOR_UNIT

_SHORTEST_PAUSE = 32
_GAP = 8  # pauses of one kind that lie this close together count as one


@native
def _row(ledger: Ledger, owner: int, context: int, pc: int, cause: int, address: int) -> int:
    """Finds or adds a row. When few are left, the new ones lose their location and address."""
    pc = 0 if context == FIRMWARE else pc
    key = context << 32 | pc << 10 | 0x200 | cause << 5 | owner
    index = (key + (address << 17)) * 0x5851F42D4C957F2D >> 48 & ROWS - 1
    while ledger.rows[index].key:
        if ledger.rows[index].key == key and ledger.rows[index].address == address:
            return index
        index = index + 1 & ROWS - 1
    if ledger.used > ROWS * 3 // 4 and (address or context not in (FIRMWARE, CORE_TOTALS)):
        return _row(ledger, owner, context if context == CORE_TOTALS else FIRMWARE, pc, cause, 0)
    ledger.rows[index].key, ledger.rows[index].address = key, address
    ledger.used_rows[ledger.used] = index
    ledger.used += 1
    return index


@native
def _keep_pause(account: Account) -> None:
    """Keeps the newest pause if there is room, or in place of a shorter one."""
    pause, slot = account.pause, account.pause_count
    least = pause.end - pause.start
    if least < _SHORTEST_PAUSE:
        return
    for index in range(MAX_PAUSES if slot == MAX_PAUSES else 0):
        length = account.pauses[index].end - account.pauses[index].start
        if length < least:
            slot, least = index, length
    if slot < MAX_PAUSES:
        kept, account.pause_count = account.pauses[slot], max(account.pause_count, slot + 1)
        kept.start, kept.end = pause.start, pause.end
        kept.cause, kept.address = pause.cause, pause.address


@native
def _note_pause(account: Account, start: int, end: int, cause: int, address: int) -> None:
    pause = account.pause
    if pause.cause != cause or pause.address != address or start > pause.end + _GAP:
        _keep_pause(account)
        pause.start, pause.cause, pause.address = max(start, pause.end), cause, address
    pause.end = end


@native
def _add(chip: Chip, core: Core, risc: Risc, at: CallChain, cause: int, cycles: int) -> int:
    """Returns the row. What a core issues is not added up: it is the rest of its time."""
    ledger, account = chip.ledger, risc.account
    context, pc, address = at.context, at.pc, 0
    if cause == POLL:
        context, pc, address = account.polled_context, account.polled_pc, account.polled_address
    if cause != ISSUE:
        total = _row(ledger, risc.owner, CORE_TOTALS, core.index, cause, address)
        ledger.rows[total].cycles += cycles
    row = _row(ledger, risc.owner, context, pc, cause, address)
    ledger.rows[row].cycles += cycles
    return row


@native
def charge(chip: Chip, core: Core, risc: Risc, at: CallChain, cause: int, until: int) -> None:
    """Gives the cycles up to `until` that have no owner yet to an instruction and a cause."""
    account = risc.account
    if until > account.until:
        _add(chip, core, risc, at, cause, until - account.until)
        if cause not in (ISSUE, FETCH):
            address = account.polled_address if cause == POLL else 0
            _note_pause(account, account.until, until, cause, address)
        account.until = until


@native
def charge_sleep(chip: Chip, core: Core, risc: Risc) -> None:
    """For a RISC that goes on. While a TRISC's thread has work, the wait is that thread's: the
    TRISC has run ahead of it, and may poll a buffer that only the thread keeps from changing."""
    status, at = risc.left_as, risc.at
    cause = POLL if status == POLLING else NOC if status == NOC_FULL else ISSUE
    if status == POLLING and BRISC < risc.index < NCRISC:
        thread = core.tensix.threads[risc.index - 1]
        if thread.head != thread.tail:
            queued = thread.queue[thread.head & QUEUE_SIZE - 1]
            at, cause = thread.pushes[queued.push], thread.cause
    charge(chip, core, risc, at, MAILBOX if status == AT_MAILBOX else cause, risc.clock)


@native
def _may_be_polling(core: Core, account: Account) -> bool:
    return account.loop_length <= (MAX_CALLING_LOOP if core.is_ethernet else MAX_LOOP)


@native
def _is_idling(core: Core, risc: Risc) -> bool:
    """What an Ethernet core's polling loop calls is part of the wait, whatever it does."""
    is_deeper = core.is_ethernet != 0 and risc.at.depth > risc.account.polled_depth
    return is_deeper and _may_be_polling(core, risc.account)


@native
def charge_load(chip: Chip, core: Core, risc: Risc, address: int) -> None:
    """For a load from shared memory. If it repeats the last, all since that one was polling."""
    account, idle = risc.account, 0
    if _is_idling(core, risc):
        return
    repeats = account.polled_pc == risc.at.pc and account.polled_address == address
    if repeats and _may_be_polling(core, account):
        for index in range(account.loop_length):
            chip.ledger.rows[account.loop_rows[index]].cycles -= account.loop_cycles[index]
            idle += account.loop_cycles[index]
        _add(chip, core, risc, risc.at, POLL, idle)
        _note_pause(account, account.polled_at, account.until, POLL, address)
    account.polled_context, account.polled_pc = risc.at.context, risc.at.pc
    account.polled_depth = risc.at.depth
    account.polled_address, account.polled_at, account.loop_length = address, account.until, 0


@native
def charge_instruction(chip: Chip, core: Core, risc: Risc, word: int, stores: bool) -> None:
    """For an instruction that has run. The vector unit takes one a cycle, so to issue one of its
    instructions is to wait for it."""
    account, is_tensix = risc.account, word & 3 != 3
    is_vector = (
        is_tensix and chip.encodings[(word >> 26 & 63) | (word & 3) << 6].unit == VECTOR_UNIT
    )
    cycles, length = max(risc.clock - account.until, 0), account.loop_length
    account.until += cycles
    row = _add(chip, core, risc, risc.at, VECTOR if is_vector else ISSUE, cycles)
    if length < MAX_CALLING_LOOP:
        account.loop_rows[length], account.loop_cycles[length] = row, cycles
    works = is_tensix or (stores and not _is_idling(core, risc))
    account.loop_length = MAX_CALLING_LOOP + 1 if works else length + 1


@native
def note_call(chip: Chip, core: Core, risc: Risc) -> None:
    """For a call that `risc.at` already has, in a kernel or of one."""
    at, account, ledger = risc.at, risc.account, chip.ledger
    risc.contexts[at.depth - 1 & MAX_CALLS - 1] = at.context
    if at.depth != risc.kernel_depth:
        if account.stage == IN_KERNEL:
            row = _row(ledger, risc.owner, at.context, at.pc, CALL, 0)
            at.context = FIRST_CALL + row if ledger.rows[row].key >> 32 else FIRMWARE
    elif ledger.recording and core.takes_launches and account.stage == OFF:
        account.stage, account.polled_pc = IN_KERNEL, -1
        account.start = account.until = risc.clock_read if risc.clock_read else risc.clock
        charge(chip, core, risc, at, ISSUE, risc.clock)
        at.context = KERNEL
        ledger.open += 1


@native
def note_return(risc: Risc) -> None:
    """For a return within a kernel or from one, which `risc.at` already has."""
    risc.at.context = risc.contexts[risc.at.depth & MAX_CALLS - 1]
    if not risc.kernel_depth and risc.account.stage == IN_KERNEL:
        risc.account.stage = RETURNED


@native
def end_account(chip: Chip, core: Core, risc: Risc) -> None:
    """Closes the RISC's account, if it is open."""
    account = risc.account
    if account.stage:
        charge(chip, core, risc, risc.at, ISSUE, risc.clock)
        _keep_pause(account)
        account.stage, account.end = OFF, risc.clock
        chip.ledger.open -= 1
        chip.ledger.closed += 1


@native
def note_clock_read(chip: Chip, core: Core, risc: Risc) -> None:
    """For a load of the clock's low word."""
    risc.clock_read = risc.clock
    if risc.account.stage == RETURNED:
        end_account(chip, core, risc)
