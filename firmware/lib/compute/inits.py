"""tt-metal's init calls. None is ever needed: each does early what an operation would do.

A few also take a flag, which becomes the default of the operation's own argument. tt-metal has
renamed most of them, so several have more than one name.
"""

from ttc.chips import addr_mods
from ttc.chips.addr_mods import Walk
from ttc.firmware.lib.cb import CB
from ttc.firmware.lib.compute import matrix, pack, tiles, unpack
from ttc.firmware.lib.compute.engine import COMPUTING, PACKING, UNPACKING, in_compute_thread
from ttc.lang.intrinsics import constant, is_constant, refuse, state

_PLAIN = addr_mods.ELEMENTWISE[tiles.NO_BROADCAST]


def flag_of(operation: str) -> list[int]:
    """What the last init of "add", "sub" or "matmul" was given. LLVM folds it where it can."""
    return state(f"{operation} flag")


def compute_kernel_hw_startup(cb0: CB, cb1_or_out: CB, out: CB | None = None) -> None:
    """Set the unpackers and packers up for `(input, output)` or `(input, input, output)`."""
    if out is None:
        _prepare(a=cb0, out=cb1_or_out)
    else:
        _prepare(a=cb0, b=cb1_or_out, out=out)


def reconfig_data_format(*buffers: CB) -> None:
    """Takes `(a, b)`, or `(old a, a, old b, b)`."""
    if len(buffers) not in (2, 4):
        refuse("E0357", "this takes two buffers, or each of the two after the one that it replaces")
    _prepare(a=buffers[len(buffers) // 2 - 1], b=buffers[-1])


def reconfig_data_format_srca(cb: CB, new: CB | None = None) -> None:
    """Set the unpacker of SrcA up for the last buffer given."""
    _prepare(a=cb if new is None else new)


def reconfig_data_format_srcb(cb: CB, new: CB | None = None) -> None:
    """Set the unpacker of SrcB up for the last buffer given."""
    _prepare(b=cb if new is None else new)


def pack_reconfig_data_format(out: CB, new: CB | None = None) -> None:
    """Set the packers up for the last buffer given."""
    _prepare(out=out if new is None else new)


def copy_init(cb: CB, transpose: int = 0, transpose_within_16x16_face: int = 0) -> None:
    """Prepare for `copy_tile`, which never transposes."""
    if any(constant((transpose, transpose_within_16x16_face), "whether to transpose")):
        refuse("E0355", "`copy_tile` does not transpose", "call `transpose_tile` in its place")
    _prepare(a=cb, walk=_PLAIN)


def transpose_init(cb: CB, out: CB | None = None) -> None:
    """Prepare for `transpose_tile`."""
    _prepare(a=cb, out=out, walk=addr_mods.FACES_SWAPPED, transposed=True)


def add_init(cb0: CB, cb1: CB, accumulate: bool = False) -> None:
    """Prepare for `add_tiles`, and say whether it adds its result to Dst."""
    flag_of("add")[0] = int(accumulate)
    mul_init(cb0, cb1)


def sub_init(cb0: CB, cb1: CB, accumulate: bool = False) -> None:
    """Prepare for `sub_tiles`, and say whether it adds its result to Dst."""
    flag_of("sub")[0] = int(accumulate)
    mul_init(cb0, cb1)


def mul_init(cb0: CB, cb1: CB, accumulate: bool = True) -> None:
    """The hardware adds every product to Dst, whatever `accumulate` says."""
    _prepare(a=cb0, b=cb1, walk=_PLAIN)


def bcast_init(cb0: CB, cb1: CB, out: CB | None = None, **template: object) -> None:
    """Prepare for `add_tiles_bcast` and its kin."""
    _prepare(a=cb0, b=cb1, out=out)


def unary_bcast_init(cb: CB, out: CB | None = None, **template: object) -> None:
    """Prepare for `unary_bcast`."""
    _prepare(b=cb, out=out)


def matmul_init(cb0: CB, cb1: CB, transpose: bool = False) -> None:
    """Prepare for `matmul_tiles`, and say whether it transposes the tiles of `cb1`."""
    matmul_block_init(cb0, cb1, transpose)


def mm_init(cb0: CB, cb1: CB, out: CB, transpose: bool = False) -> None:
    """As `matmul_init`, and set the packers up for `out`."""
    matmul_init(cb0, cb1, transpose)
    _prepare(out=out)


def matmul_block_init(
    cb0: CB, cb1: CB, transpose: bool = False, ct: int = 1, rt: int = 1, kt: int = 1
) -> None:
    """Prepare for `matmul_block`, which takes the sizes again itself."""
    flag_of("matmul")[0] = int(transpose)
    if is_constant(transpose):
        turned = bool(transpose)
        _prepare(a=cb1, b=cb0, walk=addr_mods.MATMUL[int(turned)], transposed=turned)


def mm_block_init(
    cb0: CB, cb1: CB, out: CB, transpose: bool = False, ct: int = 1, rt: int = 1, kt: int = 1
) -> None:
    """As `matmul_block_init`, and set the packers up for `out`."""
    matmul_block_init(cb0, cb1, transpose)
    _prepare(out=out)


def reduce_init(cb: CB, scaler_cb: CB, out: CB, **template: object) -> None:
    """Prepare for `reduce_tile`."""
    _prepare(b=scaler_cb, out=out, walk=addr_mods.POOL["block"])


def tilize_init(cb: CB, width: int, out: CB) -> None:
    """Prepare for `tilize_block`."""
    _prepare(out=out, walk=addr_mods.FACES_SWAPPED)


def pack_untilize_init(cb: CB, out: CB | None = None, **template: object) -> None:
    """Prepare for `pack_untilize_block` or `untilize_block`."""
    _prepare(a=cb, out=out, walk=_PLAIN)


def reduce_uninit(*buffers: CB) -> None:
    """There is never anything to undo: the next operation sets what it needs."""
    in_compute_thread("an uninit call")


binary_op_init_common = unary_op_init_common = init_sfpu = compute_kernel_hw_startup
copy_tile_init = copy_tile_to_dst_init_short = copy_init
transpose_wh_init = transpose_init
add_tiles_init = add_init
sub_tiles_init = sub_init
mul_tiles_init = mul_init
init_bcast = bcast_init
add_bcast_rows_init = add_bcast_cols_init = add_bcast_scalar_init = bcast_init
sub_bcast_rows_init = sub_bcast_cols_init = sub_bcast_scalar_init = bcast_init
mul_bcast_rows_init = mul_bcast_cols_init = mul_bcast_scalar_init = bcast_init
add_bcast_rows_init_short = add_bcast_cols_init_short = sub_bcast_cols_init_short = bcast_init
mul_bcast_rows_init_short = mul_bcast_cols_init_short = bcast_init
mm_init_short = matmul_init
untilize_init = pack_untilize_init
tilize_uninit = untilize_uninit = pack_untilize_uninit = reduce_uninit


def _prepare(
    a: CB | None = None,
    b: CB | None = None,
    out: CB | None = None,
    walk: Walk | None = None,
    transposed: bool = False,
) -> None:
    in_compute_thread("an init call")
    if UNPACKING and a is not None:
        unpack.prepare(unpack.A, a.format, transposed)
    if UNPACKING and b is not None:
        unpack.prepare(unpack.B, b.format)
    if COMPUTING and walk is not None:
        matrix.prepare(walk)
    if PACKING and out is not None:
        pack.prepare(out.format)
