"""A transformer's MLP with its weights split over a mesh, checked, traced and profiled.

    python examples/tensor_parallel_mlp.py [ARCH [BACKEND [CHIPS]]]
    ttc profile -o report examples/tensor_parallel_mlp.py

The layer is x + gelu(x @ up) @ down. Each chip holds some columns of `up` and the same rows of
`down`, so it computes its own hidden units, and from them one term of the result. One all-reduce
adds up the terms.
"""

import sys

import numpy as np

import ttc
from ttc import ops

TOKENS, WIDTH, HIDDEN = 32, 128, 512
TOLERANCE = 0.02  # of the largest value


def mlp(x, up, down):
    hidden = ops.gelu(ops.matmul(x, up))
    return ops.add(x, ops.all_reduce(ops.matmul(hidden, down)))


def reference(x, up, down):
    h = x @ up
    return x + (h / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (h + 0.044715 * h**3)))) @ down


def main(arch="wormhole", backend=None, chips=2):
    random = np.random.default_rng(0)
    up = random.normal(0, WIDTH**-0.5, (WIDTH, HIDDEN))
    down = random.normal(0, HIDDEN**-0.5, (HIDDEN, WIDTH))
    with ttc.open_mesh(arch, int(chips), backend) as mesh, ttc.profile("all") as records:
        x = mesh.empty((TOKENS, WIDTH))  # every chip has all of it
        weights = mesh.tensor(up, split=1), mesh.tensor(down, split=0)

        with mesh.capture() as trace:
            out = mlp(x, *weights)

        for step in range(3):
            ttc.signpost(f"batch {step}")
            x.write(random.normal(size=x.shape))
            trace.replay()
            expected = reference(x.numpy(), up, down)
            error = abs(out.numpy() - expected).max() / abs(expected).max()
            print(f"batch {step}: within {error:.1%} of NumPy")
            assert error < TOLERANCE

    return records


if __name__ == "__main__":
    main(*sys.argv[1:])
