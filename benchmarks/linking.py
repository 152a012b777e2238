"""What a link costs beside the compile before it: `python benchmarks/linking.py`.

Both are the CPU time of one process, for five cores, with firmware and scripts already in memory.
The link includes DWARF and the stack bound. Switching a zone repeats the link alone.
"""

import time
from collections.abc import Callable

from ttc.options.model import Options
from ttc.pipeline import stages
from ttc.pipeline.builder import Builder
from ttc.pipeline.source import Target

KERNELS = ("add", "matmul", "softmax", "sdpa")
ROUNDS = 7


def best_milliseconds(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return 1000 * min(once() for _ in range(ROUNDS))


def measure(name: str) -> tuple[int, float, float]:
    builder = Builder(cache=False)
    (job,) = builder.plan(
        Target.parse(f"ttc.kernels.{name}"), Options.from_environment(profile="all")
    )
    recipe, units = stages.compile_kernel(job, builder.cache)
    firmware = stages.build_firmware(job.options.abi, builder.cache)

    def link():
        return stages.link_variant(job.options, recipe, units, firmware, None, builder.cache)

    text = sum(core.text for core in link().values())
    compiling = best_milliseconds(lambda: stages.compile_kernel(job, Builder(cache=False).cache))
    return text, compiling, best_milliseconds(link)


if __name__ == "__main__":
    print(f"{'kernel':10}{'text':>8}{'compile ms':>12}{'link ms':>10}{'link / compile':>16}")
    for kernel in KERNELS:
        size, compiled, linked = measure(kernel)
        print(f"{kernel:10}{size:8,}{compiled:12.1f}{linked:10.1f}{linked / compiled:16.3f}")
