"""One layer of a transformer decoder, traced once and replayed for each new token.

    python examples/decoder_layer.py [ARCH [BACKEND]]
    ttc profile -o report examples/decoder_layer.py

The layer is x + attention(norm(x)), then x + mlp(norm(x)), with grouped queries. Each user's
position lives in a tensor, not in an argument, so the same trace serves every step.
"""

import sys
from types import SimpleNamespace

import numpy as np

import ttc
from ttc import CB, Block, Tensor, bf16, i32, metal
from ttc.kernels.add import add
from ttc.kernels.layernorm import layernorm
from ttc.kernels.matmul import matmul
from ttc.kernels.sdpa_decode import sdpa_decode

USERS, HEADS, KEY_HEADS, HEAD, CACHE_LENGTH = 2, 4, 2, 32, 96
WIDTH, HIDDEN = HEADS * HEAD, 256
TOLERANCE = 0.02  # of the largest value

FACE_BYTES, FACE_ROW_BYTES = 512, 32


def row_offset(row: int) -> int:
    """Where a row of a bf16 tile starts. Its right half is in the next face."""
    return row // 16 * 2 * FACE_BYTES + row % 16 * FACE_ROW_BYTES


def write_row(tile: Block, row: int, tensor: Tensor, page: int, into_row: int) -> None:
    for half in (0, FACE_BYTES):
        destination = tensor.get_noc_addr(page, row_offset(into_row) + half)
        metal.noc_async_write(tile.address + row_offset(row) + half, destination, FACE_ROW_BYTES)


@ttc.kernel
def swap_axes(x: Tensor, out: Tensor) -> None:
    """Row j of tile i becomes row i of tile j.

    A head is one tile wide, so (users, heads * HEAD) becomes (users, heads, HEAD), and back.
    """
    tiles = CB(bf16)

    @ttc.reader
    def load() -> None:
        for i in range(x.tiles):
            with tiles.reserve() as tile:
                ttc.read(x, i, tile)

    @ttc.writer
    def scatter() -> None:
        for i in range(x.tiles):
            with tiles.wait() as tile, ttc.zone("scatter"):
                for j in range(out.tiles):
                    write_row(tile, j, out, j, i)


@ttc.kernel
def append(new: Tensor, positions: Tensor[i32], cache: Tensor) -> None:
    """Put each user's row of `new` at its position in `cache`: (users, heads, length, HEAD)."""
    places = CB(i32, depth=1)
    tiles = CB(bf16)

    @ttc.reader
    def load() -> None:
        with places.reserve() as tile:
            ttc.read(positions, 0, tile)
        for head in range(new.tiles):
            with tiles.reserve() as tile:
                ttc.read(new, head, tile)

    @ttc.writer
    def scatter() -> None:
        with places.wait() as position:
            for head in range(new.tiles):
                with tiles.wait() as tile, ttc.zone("scatter"):
                    for user in range(cache.shape[-4]):
                        chunk, row = divmod(position.item(user), 32)
                        page = (user * new.tiles + head) * cache.tile_shape[-2] + chunk
                        write_row(tile, user, cache, page, row)


@ttc.kernel(grid=(2, 2))
def gelu(x: Tensor, out: Tensor) -> None:
    cb_x = CB(bf16)
    cb_out = CB(bf16)

    @ttc.reader
    def load() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_x.reserve() as tile:
                ttc.read(x, i, tile)

    @ttc.compute
    def apply() -> None:
        for _ in ttc.my_share(out.tiles):
            with cb_x.wait() as tile, cb_out.reserve() as result, ttc.zone("gelu"):
                result.store(ttc.math.gelu(tile))

    @ttc.writer
    def save() -> None:
        for i in ttc.my_share(out.tiles):
            with cb_out.wait() as result:
                ttc.write(result, out, i)


def layer(x, positions, keys, values, w):
    """The tensors made here die with the call, but a trace keeps their memory."""

    def call(kernel, shape, *inputs, **consts):
        out = x.device.empty(shape)
        kernel(*inputs, out, **consts)
        return out

    def project(rows, weights):
        return call(matmul, (USERS, weights.shape[1]), rows, weights)

    normal = call(layernorm, x.shape, x, w.gamma1, w.beta1)
    append(project(normal, w.key), positions, keys)
    append(project(normal, w.value), positions, values)
    queries = call(swap_axes, (USERS, HEADS, HEAD), project(normal, w.query))
    consts = {"HEAD": HEAD, "HEADS": HEADS, "CHUNK": 32, "CACHE": bf16}
    heads = call(sdpa_decode[2, USERS], queries.shape, queries, keys, values, positions, **consts)
    x = call(add, x.shape, x, project(call(swap_axes, x.shape, heads), w.output))

    normal = call(layernorm, x.shape, x, w.gamma2, w.beta2)
    hidden = call(gelu, (USERS, HIDDEN), project(normal, w.up))
    return call(add, x.shape, x, project(hidden, w.down))


def reference(x, positions, keys, values, w):
    """The same in NumPy. It appends to its own `keys` and `values`."""

    def norm(rows, gamma, beta):
        centred = rows - rows.mean(-1, keepdims=True)
        return centred / np.sqrt(rows.var(-1, keepdims=True) + 1e-5) * gamma + beta

    normal = norm(x, w.gamma1, w.beta1)
    heads = np.zeros((USERS, HEADS, HEAD))
    for user, position in enumerate(positions):
        keys[user, :, position] = (normal[user] @ w.key).reshape(KEY_HEADS, HEAD)
        values[user, :, position] = (normal[user] @ w.value).reshape(KEY_HEADS, HEAD)
        for head, query in enumerate((normal[user] @ w.query).reshape(HEADS, HEAD)):
            seen = user, head * KEY_HEADS // HEADS, slice(position + 1)
            shares = np.exp(keys[seen] @ query / np.sqrt(HEAD))
            heads[user, head] = shares @ values[seen] / shares.sum()
    x = x + heads.reshape(x.shape) @ w.output

    up = norm(x, w.gamma2, w.beta2) @ w.up
    hidden = up / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (up + 0.044715 * up**3)))
    return x + hidden @ w.down


def random_weights(random):
    matrices = {
        "query": (WIDTH, WIDTH),
        "key": (WIDTH, KEY_HEADS * HEAD),
        "value": (WIDTH, KEY_HEADS * HEAD),
        "output": (WIDTH, WIDTH),
        "up": (WIDTH, HIDDEN),
        "down": (HIDDEN, WIDTH),
    }
    weights = {name: random.normal(0, shape[0] ** -0.5, shape) for name, shape in matrices.items()}
    weights |= {name: random.normal(1, 0.1, WIDTH) for name in ("gamma1", "gamma2")}
    return weights | {name: random.normal(0, 0.1, WIDTH) for name in ("beta1", "beta2")}


def main(arch="wormhole", backend=None):
    random = np.random.default_rng(0)
    weights = random_weights(random)
    caches = random.normal(size=(2, USERS, KEY_HEADS, CACHE_LENGTH, HEAD))
    with ttc.open_device(arch, backend) as device, ttc.profile("all") as ops:
        x, positions = device.empty((USERS, WIDTH)), device.empty((USERS,), i32)
        keys, values = map(device.tensor, caches)
        on_device = SimpleNamespace(**{name: device.tensor(w) for name, w in weights.items()})

        with device.capture() as trace:
            out = layer(x, positions, keys, values, on_device)

        for step in range(3):
            ttc.signpost(f"token {step}")
            places = [step, 63 + step]  # one user has just begun, and one enters a new chunk
            x.write(random.normal(size=x.shape))
            positions.write(places)
            trace.replay()
            expected = reference(x.numpy(), places, *caches, SimpleNamespace(**weights))
            error = abs(out.numpy() - expected).max() / abs(expected).max()
            print(f"positions {places}: within {error:.1%} of NumPy")
            assert error < TOLERANCE

    print(f"{len(ops)} ops took {sum(op.cycles for op in ops):,} estimated cycles")
    return ops


if __name__ == "__main__":
    main(*sys.argv[1:])
