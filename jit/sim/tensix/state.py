"""The coprocessor's state. Configuration is kept decoded, so that both chips look alike."""

from ttc.sim.calls import CallChain
from ttc.sim.compiled import Record, ints, layout, records

QUEUE_SIZE = 512
MAX_PUSHES = 64  # that have instructions in one queue: more than `expanders.STALL_DEPTH` allows
DST_ROWS = 1024

UNPACKER_A, UNPACKER_B, PACKER, MATRIX, VECTOR, SCALAR = range(6)
SRC_A, SRC_B, DST = range(3)
X, Y, Z, W = range(4)


class Encoding(Record):
    """The words of one opcode that are modelled, and what they wait for."""

    allowed: int  # bits that may be set; 0 for an opcode that is not modelled
    required: int
    modes: int  # a bit for each modelled value of the four bits at `mode_shift`
    mode_shift: int
    unit: int
    sources: int  # a bit each for SrcA and SrcB, if it waits for the unpacker to fill them


class ConfigWord(Record):
    """How to decode a configuration word into slots of `Config` or `ThreadConfig`."""

    writable: int
    refused: int  # bits that switch on something that is not modelled
    fields: int
    slots = ints(64, 8)
    shifts = ints(64, 8)
    masks = ints(64, 8)


class UnpackerConfig(Record):
    """The settings of one unpacker."""

    in_format: int
    out_format: int
    x_size: int
    y_size: int
    z_size: int
    throttle: int
    transpose: int
    tilize: int
    row_stride: int
    uncompressed: int
    to_dst: int
    base: int
    offset: int
    out_y_stride: int
    out_z_stride: int
    out_base: int
    out_base_adds: int


class PackerConfig(Record):
    """The settings of one packer."""

    in_format: int
    out_format: int
    address: int
    exponent_section: int
    uncompressed: int
    accumulate: int
    plane_rows: int
    dst_offset: int
    row_set: int


class Config(Record):
    """The settings that the three threads share."""

    src_a_format: int
    src_b_format: int
    override_a: int
    override_a_format: int
    keep_denormals: int
    matrix_fp32: int
    vector_fp32: int
    pack_format: int
    pack_fp32: int
    relu: int
    relu_threshold: int
    pack_y_stride: int
    pack_z_stride: int
    pack_w_stride: int
    pack_out_y_stride: int
    dst_remapped: int
    clear_absolute: int
    row_sets = ints(64, 2)
    edge_masks = ints(64, 2)
    unpackers = records(UnpackerConfig, 2)
    packers = records(PackerConfig, 4)


class ThreadConfig(Record):
    """The settings that each thread has of its own, which SETC16 writes."""

    dst_offset: int
    upper_modes: int
    src_a_by_address: int
    keep_valid: int
    fidelity_base: int
    explicit_a: int
    explicit_b: int
    source_modes = ints(64, 8)
    dst_modes = ints(64, 8)
    bias_modes = ints(64, 8)
    pack_modes = ints(64, 4)


class Queued(Record):
    """An instruction that waits to issue, and where it was pushed."""

    word: int
    pushed_at: int
    push: int  # its place in the thread's `pushes`, which all that one push expands to share


class Thread(Record):
    """One thread: its queue, its expanders and its counters."""

    head: int
    tail: int
    next_push: int
    clock: int
    done_at: int  # when all that it has issued will have finished
    done_by: int  # for the accounts: the engine that finishes last,
    cause: int  # and what its next instruction's conditions wait for
    mop_mask: int
    record_at: int
    record_left: int
    record_runs: int
    fidelity: int
    bias: int
    config: ThreadConfig
    config_slots = ints(64, layout(ThreadConfig).itemsize // 8, over="config")
    # Each counter has a mark, to which a "carriage return" goes back.
    rows = ints(64, 3)
    row_marks = ints(64, 3)
    counters = ints(64, 3, 2, 4)  # by unit; in or out; X, Y, Z or W
    counter_marks = ints(64, 3, 2, 4)
    mop = ints(64, 9)
    replay = ints(64, 32)
    registers = ints(64, 64)
    pushes = records(CallChain, MAX_PUSHES)
    queue = records(Queued, QUEUE_SIZE)


class Source(Record):
    """SrcA or SrcB: two banks that pass between an unpacker and the matrix unit."""

    filling: int
    reading: int
    valid = ints(64, 2)
    passed_at = ints(64, 2)
    formats = ints(64, 2)
    banks = ints(32, 2, 64 * 16)  # as fp32
    bank_pairs = ints(64, 2, 64 * 8, over="banks")


class Semaphore(Record):
    """One of the coprocessor's semaphores, and since when each wait on it would pass."""

    value: int
    limit: int
    nonzero_since: int
    below_limit_since: int


class Packing(Record):
    """Where a packer has got to in a tile."""

    address: int
    exponent_address: int
    row: int


class Tensix(Record):
    """The coprocessor of one core."""

    config: Config
    mutex: int  # the agent that holds it, or 0
    packing: int
    predicated: int
    flags: int
    flag_depth: int
    shared_ports_free_at: int  # those through which either unpacker can read L1
    late_lregs: int  # a bit for each that the vector unit's last multiplication writes
    lregs_ready_at: int
    config_slots = ints(64, layout(Config).itemsize // 8, over="config")
    config_words = ints(64, 256)
    free_at = ints(64, 6)
    dst_ready_at = ints(64, DST_ROWS // 8)
    flag_stack = ints(64, 8, 2)
    semaphores = records(Semaphore, 8)
    packers = records(Packing, 4)
    sources = records(Source, 2)
    lanes = ints(32, 16, 32)
    dst_cleared = ints(8, DST_ROWS)
    dst = ints(16, DST_ROWS * 16)
    dst_quads = ints(64, DST_ROWS * 4, over="dst")
    # Working space, since compiled code allocates nothing.
    values = ints(32, 256)
    term_exponents = ints(32, 2, 128)
    term_mantissas = ints(32, 2, 128)
    exponents = ints(32, 2, 256)
    mantissas = ints(32, 2, 256)
    threads = records(Thread, 3)
