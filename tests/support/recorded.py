"""Runs whose results were recorded on ttsim, so that `sim` is held to them where it is absent.

After changing a kernel's arithmetic, or adding a kernel, record them again:

    export TT_METAL_SIMULATOR=.../libttsim_wh.so TTSIM_ETH_FW_ROUTING=0
    PYTHONPATH=tests python -m support.recorded
"""

import hashlib
import importlib
import json
import random
from pathlib import Path

import numpy as np

import ttc
import ttc.ops
from support.backends import ARCHES
from support.tensix_programs import KINDS, SPECIALS, digest_streams
from ttc import ROW_MAJOR, TILED, bf16, bfp8, fp32, i32
from ttc.abi.archs import ARCHS
from ttc.runtime.backends.ttsim import Ttsim

PATH = Path(__file__).parent.parent / "sim" / "recorded_on_ttsim.json"
SEEDS = range(24)
_WIDE, _IMAGE, _HEADS, _CACHE = (70, 100), (1, 6, 7, 64), (1, 2, 64, 64), (1, 2, 96, 64)
_SMALL = {"HEAD": 64, "CHUNK": 32}

# Each case's arguments, the last tensor being the output, and its constants. A tensor is a shape,
# or a shape with a format and perhaps a layout and a sharding; a list is a tensor of integers.
CASES = {
    "add": ([_WIDE] * 3, {}),
    "exp": ([_WIDE] * 2, {}),
    "matmul": ([_WIDE, (100, 64), (70, 64)], {}),
    "matmul in bf16": ([_WIDE, (100, 64), (70, 64)], {"FIDELITY": 2, "FP32": False}),
    "matmul_multicast": ([(128, 256), (256, 128), (128, 128)], {}),
    "matmul_blocks": ([_WIDE, (100, 64), (70, 64), 2, 1, 2], {}),
    "matmul_row": ([(3, 100), (100, 64), (3, 64)], {}),
    "binary": ([_WIDE] * 3, {"OP": "mul"}),
    "binary_sharded": ([(_WIDE, bf16, TILED, "height")] * 3, {}),
    "broadcast": ([(70, 1), (1, 100), _WIDE], {}),
    "unary": ([_WIDE] * 2, {"FUNCTION": "gelu"}),
    "transpose": ([_WIDE, (100, 70)], {}),
    "repack": ([(2, 5, 51), (5, 102)], {}),
    "rmsnorm": ([_WIDE, (1, 100), _WIDE], {}),
    "argmax": ([(3, 531), ((3, 1), i32)], {}),
    "topk": ([(3, 531), (3, 5), ((3, 5), i32)], {}),
    "moe_gate": ([(37, 7), (37, 7), 2], {}),
    "moe_swiglu": ([(37, 192), (37, 192), (37, 3), (37, 192)], {}),
    "rmsnorm_row": ([(1, 100)] * 3, {}),
    "tilize": ([(_WIDE, bf16, ROW_MAJOR), _WIDE], {}),
    "tilize to bfp8": ([(_WIDE, bf16, ROW_MAJOR), (_WIDE, bfp8)], {"OUT": bfp8}),
    "untilize": ([_WIDE, (_WIDE, bf16, ROW_MAJOR)], {}),
    "untilize from fp32": ([(_WIDE, fp32), (_WIDE, bf16, ROW_MAJOR)], {"IN": fp32}),
    "softmax": ([_WIDE] * 2, {}),
    "layernorm": ([_WIDE, (1, 100), (1, 100), _WIDE], {}),
    "conv2d": ([(_IMAGE, bf16, ROW_MAJOR), (3, 3, 64, 64), (_IMAGE, bf16, ROW_MAJOR)], {}),
    "sdpa": ([_HEADS] * 4, _SMALL),
    "sdpa_decode": ([(1, 32, 64), (_CACHE, bfp8), (_CACHE, bfp8), [70], (1, 32, 64)], _SMALL),
    "rotary": ([(37, 128), (37, 32), (37, 32), (37, 128), 2], {}),
    "swiglu": ([_WIDE] * 3, {}),
    "embedding": ([[3, 1, 69], (_WIDE, bf16, ROW_MAJOR), (3, 100)], {}),
    "split_heads": ([(37, 96), (2, 37, 32), 1], {}),
    "join_heads": ([(2, 37, 32), (37, 64)], {}),
    "cache_update": (
        [(5, 64), [30], ((1, 1, 40, 32), bfp8), ((1, 1, 40, 32), bfp8)],
        {"CACHE": bfp8},
    ),
}

MESHES = ("wormhole", 2), ("wormhole", 8), ("blackhole", 2), ("blackhole", 4)
COLLECTIVES = "all_gather", "reduce_scatter", "all_reduce"


def _tensor(device, rng, described, awkward):
    if isinstance(described, int):
        return described
    if isinstance(described, list):
        return device.tensor(np.array(described))
    given = described if isinstance(described[0], tuple) else (described, bf16)
    shape, format, layout, shard = (*given, *(TILED, None)[len(given) - 2 :])
    if format is i32:
        return device.empty(shape, i32)
    values = _values(rng, shape, awkward and format != bfp8)
    with np.errstate(all="ignore"):
        return device.tensor(values, format, layout=layout, shard=shard, grid=shard and (1, 1))


def _values(rng, shape, awkward):
    count = int(np.prod(shape))
    values = (np.frombuffer(rng.randbytes(2 * count), "<i2") / 16384).astype(np.float32)
    if awkward:  # few enough that some results stay ordinary
        for special in rng.sample(SPECIALS * 2, min(2 * len(SPECIALS), count // 128)):
            values.view(np.uint32)[rng.randrange(count)] = special | rng.getrandbits(1) << 31
    return values.reshape(shape)


def _digest(array):
    return hashlib.sha256(array.tobytes()).hexdigest()[:12]


def kernel_of(case):
    name = case.split()[0]
    return getattr(importlib.import_module(f"ttc.kernels.{name}"), name)


def digest_kernel(device, case):
    """Of the output for ordinary data, and for data with infinities, NaNs and denormals."""
    (arguments, consts), digests = CASES[case], []
    for awkward in False, True:
        rng = random.Random(case)
        tensors = [_tensor(device, rng, each, awkward) for each in arguments]
        kernel_of(case)(*tensors, **consts)
        *_, out = (each for each in tensors if not isinstance(each, int))
        digests.append(_digest(out.numpy()))
    return " ".join(digests)


def digest_collectives(mesh):
    """Of each one's result on all chips, for bf16 and for fp32, with infinities and the like."""
    chips, rng, digests = len(mesh.devices), random.Random(0), []
    for format in bf16, fp32:
        with np.errstate(all="ignore"):
            values = _values(rng, (chips, 20, 32 * chips), awkward=True) / 3  # fills all the bits
            x = mesh.tensor(values, format, split=0)
        digests += [_digest(getattr(ttc.ops, name)(x).numpy(split=0)) for name in COLLECTIVES]
    return " ".join(digests)


def digest_kind(backend_class, arch, kind):
    backend = backend_class(ARCHS[arch].chip)
    try:
        return " ".join(digest_streams(backend, ARCHS[arch].chip, kind, SEEDS))
    finally:
        backend.close()


def recorded(arch, name):
    return json.loads(PATH.read_text())[arch][name]


def record():
    digests = {"version": 1}
    for arch in ARCHES:
        digests[arch] = {f"{kind} stream": digest_kind(Ttsim, arch, kind) for kind in KINDS}
        with ttc.open_device(arch, "ttsim") as device:
            digests[arch] |= {case: digest_kernel(device, case) for case in CASES}
    for arch, chips in MESHES:
        with ttc.open_mesh(arch, chips, "ttsim") as mesh:
            digests[arch][f"{chips} chips"] = digest_collectives(mesh)
    PATH.write_text(json.dumps(digests, indent=2) + "\n")


if __name__ == "__main__":
    record()
