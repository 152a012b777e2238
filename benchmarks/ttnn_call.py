"""The host's time for a warm call of a kernel as an op of ttnn, beside a bare `ttnn.generic_op`.

    eval "$(PYTHONPATH=tests python -m support.stand_in /tmp/stand-in wormhole)"
    python benchmarks/ttnn_call.py

That is ttnn's mock device under fast dispatch. Nothing runs there, so the host's work is all
that is timed. The bare call gets the very descriptor that ttc made, with its arguments filled in.
"""

import itertools
import sys
import timeit

import ttnn
from measuring import report

from ttc.kernels.add import add
from ttc.runtime.ttnn.launch import host_of

CALLS, ROUNDS = 500, 40


def main() -> int:
    device = ttnn.open_device(device_id=0)
    tensors = [ttnn.empty([256, 256], ttnn.bfloat16, ttnn.TILE_LAYOUT, device) for _ in range(12)]
    a, b, out = tensors[:3]
    add[8, 8](a, b, out)
    (program,) = host_of(a).programs
    others = itertools.cycle(itertools.permutations(tensors[:6], 3))
    calls = {
        "bare": lambda: ttnn.generic_op([a, b, out], program.descriptor),
        "the same tensors": lambda: add[8, 8](a, b, out),
        "120 sets of tensors in turn": lambda: add[8, 8](*next(others)),
        "with a constant": lambda: add[8, 8](a, b, out, DEPTH=2),
    }
    best = dict.fromkeys(calls, float("inf"))
    for _, (name, call) in itertools.product(range(ROUNDS), calls.items()):
        best[name] = min(best[name], timeit.timeit(call, number=CALLS) / CALLS * 1e6)
    bare = best.pop("bare")
    met = [
        report(f"{name} / bare", f"{us:.1f} us, {bare:.1f} us", us / bare, 2)
        for name, us in best.items()
    ]
    ttnn.close_device(device)
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
