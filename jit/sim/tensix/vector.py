"""The vector unit (SFPU): 32 lanes, each with LRegs and a flag that can switch the lane off."""

from ttc.sim.compiled import SIGN, WORD, i32, leading_zeros, native, scratch
from ttc.sim.state import Core
from ttc.sim.tensix import dst
from ttc.sim.tensix import opcodes as op
from ttc.sim.tensix.floats import (
    FRACTION,
    INFINITY,
    MAGNITUDE,
    ONE,
    flushed,
    is_exceptional,
    multiply_add,
    multiply_add_exceptional,
    rank,
)
from ttc.sim.tensix.formats import FLOAT_FORMATS
from ttc.sim.tensix.rows import dst_row, step_rows
from ttc.sim.tensix.state import Tensix, Thread
from ttc.sim.violations import Illegal, Unmodelled

CONSTANTS = {8: 0x3F56594B, 10: ONE, 11: 0xBF800000, 12: 0x3B000000, 13: 0xBF2CC4C7, 14: 0xBEB08FF9}
_BF16, _FP32, _SIGN_MAGNITUDE, _LOW_HALF, _HIGH_HALF = 2, 3, 12, 14, 15  # of SFPLOAD and SFPSTORE


@native
def _immediate(word: int, before: int) -> int:
    mode, value = word >> 16 & 15, word & 0xFFFF
    if mode == 1:
        return (value & 0x8000) << 16 | (value & 0x7FFF) + (112 << 10) << 13
    if mode == 0 or mode == 8:
        return value << 16 | (before & 0xFFFF if mode else 0)
    return value << 48 >> 48 if mode == 4 else value | (before & 0xFFFF0000 if mode == 10 else 0)


@native
def _rounded(value: int, mode: int) -> int:
    """To bf16, or to a sign and a magnitude of 8 or 16 bits. Halves round away from zero."""
    exponent = value >> 23 & 255
    if mode == 1:
        if exponent == 255:
            return value & ~FRACTION
        return value + 0x8000 & ~0xFFFF if exponent else 0
    if exponent < 126:
        return 0
    magnitude = ((value & FRACTION | 0x800000) << min(exponent - 126, 20)) + (1 << 23) >> 24
    most = (0xFFFF if mode & 4 else 0xFF) >> (mode & 1)
    return (value & SIGN if mode & 1 else 0) | min(magnitude, most)


@native
def _to_float(value: int) -> int:
    magnitude = value & MAGNITUDE
    if not magnitude:
        return value
    zeros = leading_zeros(magnitude)
    magnitude <<= zeros
    rounding = 1 if magnitude & 0x80 and magnitude & 0x17F else 0
    return value & SIGN | (157 - zeros << 23) + (magnitude >> 8) + rounding


@native
def _rough_reciprocal(value: int) -> int:
    """To 8 bits: that of the middle of the range that the first 7 bits of the fraction leave."""
    exponent, middle = value >> 23 & 255, 257 + (value >> 15 & 254)
    if exponent == 0 or exponent >= 253:
        return value & SIGN | (0 if exponent else INFINITY)
    return value & SIGN | (252 - exponent << 23) + ((131072 // middle + 1) >> 1 << 16)


@native
def _result(word: int, c: int, d: int) -> int:
    """What a lane computes from register C and from D, which takes the result."""
    code, mode, immediate = word >> 24, word & 15, word << 40 >> 52
    if code == op.SFPMOV:
        return c ^ mode << 31
    if code == op.SFPIADD:
        return c + (immediate if mode & 1 else -d if mode & 2 else d)
    if code == op.SFPSHFT:
        value, left = c if mode & 4 else d, immediate if mode & 1 else i32(c)
        return (
            value << (left & 31)
            if left >= 0
            else (i32(value) if mode & 2 else value) >> (-left & 31)
        )
    if code == op.SFPEXEXP:
        return (c >> 23 & 255) - (0 if mode & 1 else 127)
    if code == op.SFPEXMAN:
        return c & FRACTION | (0 if mode else 0x800000)
    if code == op.SFPSETEXP:
        return c & ~INFINITY | (immediate << 23 if mode == 1 else d if mode else d << 23) & INFINITY
    if code == op.SFPSETMAN:
        return c & ~FRACTION | (immediate << 11 if mode else d) & FRACTION
    if code == op.SFPSETSGN:
        return c & MAGNITUDE | (immediate << 31 if mode else d) & SIGN
    if code == op.SFPDIVP2:
        if mode and c & INFINITY == INFINITY:
            return c
        return c & ~INFINITY | (c if mode else 0) + (immediate << 23) & INFINITY
    if code == op.SFPABS:
        return (c & MAGNITUDE if c <= SIGN | INFINITY else c) if mode else abs(i32(c))
    if code == op.SFPLZ:
        return leading_zeros(c & MAGNITUDE if mode & 4 else c)
    if code == op.SFP_STOCH_RND:
        return _rounded(c, mode)
    if code == op.SFPCAST:
        return _to_float(c)
    if code == op.SFPARECIP:
        return _rough_reciprocal(c)
    if code == op.SFPLE or code == op.SFPGT:
        return d if mode == 1 else -1 if (rank(d) > rank(c)) == (code == op.SFPGT) else 0
    if code == op.SFPAND or code == op.SFPOR:
        return c & d if code == op.SFPAND else c | d
    return c ^ d if code == op.SFPXOR else ~c if code == op.SFPNOT else d


@native
def _sets_flags(word: int) -> bool:
    code, mode = word >> 24, word & 15
    if code == op.SFPEXEXP or code == op.SFPLZ:
        return mode & 2 != 0
    if code == op.SFPIADD:
        return not mode & 4
    return code == op.SFPSETCC or (op.SFPLE <= code <= op.SFPGT and mode == 1)


@native
def _flag(word: int, c: int, result: int) -> bool:
    code, mode = word >> 24, word & 15
    if code == op.SFPSETCC:
        return (c != 0 if mode & 2 else c >= SIGN) != (mode >= 4)
    if code >= op.SFPLE:
        return (rank(result) > rank(c)) == (code == op.SFPGT)
    return c != 0 if code == op.SFPLZ else (result & SIGN != 0) != (mode >= 8)


@native
def _lanewise(tensix: Tensix, word: int, enabled: int) -> None:
    source, target = tensix.lanes[word >> 8 & 15], tensix.lanes[word >> 4 & 7]
    sets_flags = _sets_flags(word)
    for lane in range(32):
        if enabled >> lane & 1:
            c = source[lane] & WORD
            target[lane] = result = _result(word, c, target[lane] & WORD)
            if sets_flags:
                tensix.flags = tensix.flags & ~(1 << lane) | _flag(word, c, result) << lane


@native
def _multiply_add(core: Core, word: int, enabled: int) -> None:
    code, lanes = word >> 24, core.tensix.lanes
    target, immediate = word >> 4 & 7, (word >> 8 & 0xFFFF) << 16
    a, b, c = word >> 16 & 15, word >> 12 & 15, word >> 8 & 15
    if code == op.SFPADD and a != 10 and b != 10:
        raise Illegal("an SFPADD in which neither factor is the constant 1")
    if code < op.SFPMAD:
        b, c = (target, 9) if code == op.SFPMULI else (10, target)
    firsts, seconds, addends, results = scratch(), scratch(), scratch(), scratch()
    for lane in range(32):
        firsts[lane] = immediate if code < op.SFPMAD else lanes[a, lane] ^ word << 31
        seconds[lane], addends[lane] = lanes[b & 15, lane], lanes[c & 15, lane] ^ word << 30 & SIGN
    for lane in range(32):
        results[lane] = multiply_add(
            firsts[lane], seconds[lane], addends[lane], 0, core.family.canonical_mad
        )
    for lane in range(32):
        x, y, z = firsts[lane] & WORD, seconds[lane] & WORD, addends[lane] & WORD
        if is_exceptional(x, y, z):
            results[lane] = multiply_add_exceptional(x, y, z, core.family.canonical_mad)
        if enabled >> lane & 1:
            lanes[target, lane] = results[lane]


@native
def _multiply_24(tensix: Tensix, word: int, enabled: int) -> None:
    """The low or the high 23 bits of the product of two 23-bit integers."""
    a, b = tensix.lanes[word >> 16 & 15], tensix.lanes[word >> 12 & 15]
    for lane in range(32):
        if enabled >> lane & 1:
            product = (a[lane] & FRACTION) * (b[lane] & FRACTION)
            tensix.lanes[word >> 4 & 7, lane] = product >> 23 * (word & 1) & FRACTION


@native
def _rotate(tensix: Tensix, word: int, enabled: int) -> None:
    """Each row of eight lanes turns right by one."""
    turned = scratch()
    for lane in range(32):
        turned[lane] = tensix.lanes[word >> 8 & 15, lane & 24 | lane - 1 & 7]
    for lane in range(32):
        if enabled >> lane & 1:
            tensix.lanes[word >> 4 & 7, lane] = turned[lane]


@native
def _configure(tensix: Tensix, word: int, enabled: int) -> None:
    """Sets a programmable constant from LReg 0. Mode 1 gives LReg 11 or LaneConfig its default."""
    lanes, target = tensix.lanes, word >> 4 & 15
    if enabled != WORD or (target != 11 and word & 1 != (target == 15)):
        raise Unmodelled("this SFPCONFIG")
    for lane in range(0 if target == 15 else 32):
        if not word & 1 and lanes[0, lane] != lanes[0, 0]:
            raise Unmodelled("a vector constant that differs between lanes")
        lanes[target, lane] = SIGN | ONE if word & 1 else lanes[0, 0]


@native
def _load_or_store(core: Core, thread: Thread, word: int, enabled: int) -> None:
    """A register holds the even or the odd columns of four rows."""
    tensix, mode, address = core.tensix, word >> 16 & 15, dst_row(thread, word, 2)
    register, loads = tensix.lanes[word >> 20 & 15], word >> 24 == op.SFPLOAD
    if mode == 0:
        mode = _FP32 if tensix.config.vector_fp32 else _BF16
        if mode == _BF16 and not FLOAT_FORMATS >> tensix.config.src_b_format & 1:
            raise Unmodelled("a vector load or store in this implied format")
    if word >> 20 & 15 > 11:
        raise Unmodelled("a store of one of the last four vector registers")
    wide, half = _BF16 < mode < _LOW_HALF, 16 if mode == _HIGH_HALF else 0
    if loads:
        dst.read_rows(tensix, address & ~3, 4, wide)
    converts = mode == _SIGN_MAGNITUDE and core.family.stores_sign_magnitude
    for lane in range(32):
        if not enabled >> lane & 1:
            continue
        index = 2 * lane + (address >> 1 & 1)
        if loads:
            value = tensix.values[index]
            if mode >= _LOW_HALF:  # a cell as it stands, and the register's other half stays
                value = register[lane] & ~(0xFFFF << half) | dst.to_cell(value) << half
            register[lane] = -(value & MAGNITUDE) if converts and value < 0 else value
        else:
            value = flushed(register[lane]) if mode <= _FP32 else register[lane]
            value = SIGN | -value if converts and value < 0 else value
            value = dst.from_cell(value >> half) if mode >= _LOW_HALF else value
            dst.write_value(tensix, (address & ~3) + (index >> 4), index & 15, wide, value)
    step_rows(
        thread, word >> 16 - core.family.addr_mod_bits & (1 << core.family.addr_mod_bits) - 1, False
    )


@native
def _swap(tensix: Tensix, word: int, enabled: int) -> None:
    """Mode 1 leaves the lesser value in D, and mode 9 the greater. Constants stay as they are."""
    mode, lanes, c, d = word & 15, tensix.lanes, word >> 8 & 15, word >> 4 & 15
    if d > 11:
        raise Unmodelled("a swap with one of the last four vector registers")
    for lane in range(32):
        first, second = lanes[c, lane], lanes[d, lane]
        if enabled >> lane & 1 and (mode == 0 or (rank(first) < rank(second)) == (mode == 1)):
            lanes[c, lane] = second if c < 8 else first
            lanes[d, lane] = first if d < 8 else second


@native
def _change_flags(tensix: Tensix, word: int) -> None:
    code, stack, depth = word >> 24, tensix.flag_stack, tensix.flag_depth
    if code == op.SFPENCC:
        tensix.flags = WORD if word & 0x2000 or not word & 15 else 0
        tensix.predicated = word >> 12 & 1 if word & 15 else tensix.predicated
    elif code == op.SFPCOMPC:
        if not tensix.predicated or (depth and not stack[depth - 1, 1]):
            raise Unmodelled("complementing flags that are not in use")
        tensix.flags = ~tensix.flags & (stack[depth - 1, 0] if depth else WORD)
    elif depth == (8 if code == op.SFPPUSHC else 0):
        raise Illegal("the stack of vector flags overflows or underflows")
    elif code == op.SFPPUSHC:
        stack[depth, 0], stack[depth, 1] = tensix.flags, tensix.predicated
        tensix.flag_depth += 1
    else:
        tensix.flags, tensix.predicated = stack[depth - 1, 0], stack[depth - 1, 1]
        tensix.flag_depth -= 1


@native
def execute_vector(core: Core, thread: Thread, word: int) -> int:
    """Runs one instruction. Returns the cycles for which the unit is busy."""
    code, tensix, lanes = word >> 24, core.tensix, core.tensix.lanes
    enabled = tensix.flags if tensix.predicated else WORD
    if op.SFPMAD <= code <= op.SFPMUL or code == op.SFPMULI or code == op.SFPADDI:
        _multiply_add(core, word, enabled)
    elif code == op.SFPLOAD or code == op.SFPSTORE:
        _load_or_store(core, thread, word, enabled)
    elif code == op.SFPLOADI:
        for lane in range(32):
            if enabled >> lane & 1:
                lanes[word >> 20 & 7, lane] = _immediate(word, lanes[word >> 20 & 7, lane])
    elif code == op.SFPSWAP:
        _swap(tensix, word, enabled)
        return int(core.timing.sfpu_swap)
    elif op.SFPPUSHC <= code <= op.SFPCOMPC and code != op.SFPSETSGN:
        _change_flags(tensix, word)
    elif code == op.SFPCONFIG:
        _configure(tensix, word, enabled)
    elif code == op.SFPMUL24:
        _multiply_24(tensix, word, enabled)
    elif code == op.SFPSHFT2:
        _rotate(tensix, word, enabled)
    elif code == op.SFPSETCC and not tensix.predicated:
        raise Unmodelled("setting flags that are not in use")
    elif code == op.SFPDIVP2 and not -128 <= word << 40 >> 52 < 128:
        raise Illegal("an SFPDIVP2 whose exponent does not fit a byte")
    elif code != op.SFPNOP:
        _lanewise(tensix, word, enabled)
    return 1
