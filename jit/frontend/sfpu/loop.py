"""Issues the loop for a lane expression."""

from collections.abc import Sequence

from ttc.chips import isa
from ttc.chips.registers import REGISTERS as SETTINGS
from ttc.frontend import library
from ttc.frontend.emitter import Emitter
from ttc.frontend.sfpu.reading import SPLIT_IT, read
from ttc.frontend.sfpu.rounds import STEP, STEPPING_MODE, Loop, best_loop
from ttc.frontend.sfpu.schedule import is_too_soon
from ttc.frontend.sfpu.words import NOP, REGISTERS, Still, Word
from ttc.frontend.values import Record
from ttc.lang.intrinsics import forget

_ADDRESS_MASK = 1023


def run(emitter: Emitter, store: Record, rounds: object, index: object) -> None:
    """Issue the loop for `store`, which firmware/lib/sfpu/dst.py has made.

    `index(axis)` is a library function. It gives the term to put for a row or column number.
    """
    chip = emitter.target.chip
    _, _, wide, precise, spare = library.term_of(store).details
    root = read(emitter, chip.sfpu, store, index, wide=wide, precise=precise)
    loop = best_loop(chip.sfpu, root, wide, spare)
    if loop is None:
        message = f"this expression needs more than the vector unit's {REGISTERS} registers (LRegs)"
        emitter.refuse("E0380", message, help=SPLIT_IT)

    dst_step = SETTINGS[chip.family].ADDR_MOD_DST[STEPPING_MODE]
    if loop.uses_addr_mod:
        emitter.call(isa.SETC16, setc16_reg=dst_step, setc16_value=STEP)
    if loop.is_replayed:
        _replay(emitter, loop, rounds)
    else:
        _issue(emitter, loop.prologue)
        emitter.loop(rounds, lambda done: _issue(emitter, loop.body, done))
    if loop.uses_addr_mod:
        emitter.call(isa.SETC16, setc16_reg=dst_step, setc16_value=0)


def _replay(emitter: Emitter, loop: Loop, rounds: object) -> None:
    prologue, body, warm_up = loop
    emitter.call(forget, "replay buffer")
    emitter.call(isa.REPLAY, load_mode=1, len=len(body))
    _issue(emitter, body + prologue)
    if warm_up:
        emitter.call(isa.REPLAY, start_idx=warm_up.start, len=len(warm_up))
        if is_too_soon(body[warm_up[-1]], body[0]):
            _issue(emitter, [NOP])
    emitter.loop(rounds, lambda _: emitter.call(isa.REPLAY, len=len(body)))


def _issue(emitter: Emitter, words: Sequence[Word], rounds_done: object = 0) -> None:
    for word in words:
        fields = {**word.fields, **word.reads, **word.writes}
        address = fields.get("imm10")
        if isinstance(address, Still):
            address = emitter.binary("-", address.row, emitter.binary("*", rounds_done, STEP))
        if address is not None:
            address = emitter.binary("+", address, word.offset)
            fields["imm10"] = emitter.binary("&", address, _ADDRESS_MASK)
        emitter.call(word.instruction, **fields)
