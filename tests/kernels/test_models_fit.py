"""Every kernel of a layer of Llama 3.1 8B and of Mixtral 8x7B fits, with all of its zones on.

The layers go through `ttc.ops` at their real sizes, so that the ops choose the variants. Nothing is
launched: each launch is only noted.
"""

import pytest

import ttc
from support.backends import ARCHES
from ttc import ROW_MAJOR, bf16, bfp8, i32, ops
from ttc.lang.kernel import Kernel

# The two models are alike in these.
WIDTH, HIDDEN, HEADS, KEY_HEADS, SIZE = 4096, 14336, 32, 8, 128
LLAMAS_WORDS, MIXTRALS_WORDS, EXPERTS = 128256, 32000, 8
LENGTHS, USERS = (32, 128, 1024, 2048), (1, 32)
HOSTS = ("wormhole-2024", "native"), ("wormhole", "metal"), ("blackhole", "metal")


def attention(device, x, users, length, weights):
    """Prefill, if `x` has `length` tokens of one user; or else one token of each user."""
    tokens, decodes = x.shape[0], x.shape[0] == users
    cache = [
        device.empty((users, KEY_HEADS, length, SIZE), weights if decodes else bf16) for _ in "kv"
    ]
    positions, angles = device.empty((users,), i32), device.empty((tokens, SIZE // 2))
    qkv = ops.matmul(x, device.empty((WIDTH, (HEADS + 2 * KEY_HEADS) * SIZE), weights))
    qkv = ops.rotary(qkv, angles, angles, HEADS + KEY_HEADS)
    ops.update_cache(qkv, positions, *cache)
    q = ops.split_heads(qkv, HEADS, SIZE, by_token=decodes)
    seen = ops.sdpa_decode(q, *cache, positions) if decodes else ops.sdpa(q, *cache)
    return ops.matmul(ops.join_heads(seen, by_token=decodes), device.empty((WIDTH, WIDTH), weights))


def llamas_mlp(device, x, weights):
    hidden = ops.swiglu(ops.matmul(x, device.empty((WIDTH, 2 * HIDDEN), weights)))
    return ops.matmul(hidden, device.empty((HIDDEN, WIDTH), weights))


def mixtrals_experts(device, x, weights):
    chosen = ops.moe_gate(ops.matmul(x, device.empty((WIDTH, EXPERTS))))
    inward = device.empty((WIDTH, EXPERTS * HIDDEN), weights)
    outward = device.empty((EXPERTS * HIDDEN, WIDTH), weights)
    return ops.moe_experts(x, chosen, inward, inward, outward)


def layer(device, tokens, users, length, weights):
    """With the embedding before it, and the choice of the next token after."""
    gamma = device.empty((WIDTH,))
    for words, mlp in (LLAMAS_WORDS, llamas_mlp), (MIXTRALS_WORDS, mixtrals_experts):
        table = device.empty((words, WIDTH), layout=ROW_MAJOR)
        x = ops.embedding(device.empty((tokens,), i32), table)
        x = ops.add(x, attention(device, ops.rmsnorm(x, gamma), users, length, weights))
        ops.add(x, mlp(device, ops.rmsnorm(x, gamma), weights))
        logits = ops.matmul(device.empty((users, WIDTH)), device.empty((WIDTH, words), weights))
        ops.argmax(logits), ops.topk(logits, 32)


@pytest.fixture(scope="module")
def launched():
    """For each chip, every kernel and its constants."""
    found = {arch: {} for arch in ARCHES}
    for arch in ARCHES:

        def note(kernel, *_, arch=arch, **consts):
            found[arch][kernel.function.__module__, repr(consts)] = consts

        with pytest.MonkeyPatch.context() as patch, ttc.open_device(arch, "sim") as device:
            patch.setattr(Kernel, "__call__", note)
            patch.setattr(device._host.machine.backend, "write", lambda *_: None)  # gigabytes of 0
            for length in LENGTHS:
                for weights in bfp8, bf16:
                    for tokens, users in (length, 1), *zip(USERS, USERS, strict=True):
                        layer(device, tokens, users, length, weights)
    return found


@pytest.mark.parametrize(("arch", "runtime"), HOSTS)
def test_every_kernel_fits_with_every_zone_on(launched, arch, runtime):
    variants = launched[arch.removesuffix("-2024")]
    assert len({module for module, _ in variants}) >= 15
    for (module, _), consts in variants.items():
        result = ttc.build(module, arch=arch, runtime=runtime, consts=consts, profile="all")
        assert result.ok, result.diagnostics
        (variant,) = result.variants
        assert variant.zones and all(zone.on for zone in variant.zones), variant.label
