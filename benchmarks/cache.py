"""The cache and the gate against their targets, as ratios taken side by side.

    python benchmarks/cache.py [hit] [entries] [gate] [--scale 0.1]

Run it on an installed wheel: an editable install slows `python -c pass`, which flatters `hit`.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from measuring import TTC, report, run

from ttc.cache.keys import key_of
from ttc.cache.store import Store
from ttc.support.installation import package_folder

ADD = Path(package_folder("kernels"), "add.py")
VARIANTS_OF_A_KERNEL = 10


def hit(scale: float) -> bool:
    run(TTC, "build", ADD)
    rounds = range(max(5, int(60 * scale)))
    pairs = [(run(TTC, "build", ADD), run(sys.executable, "-c", "pass")) for _ in rounds]
    ours, bare = (statistics.median(r.seconds for r in side) for side in zip(*pairs, strict=True))
    figures = f"{ours * 1e3:.1f} ms, {bare * 1e3:.1f} ms"
    return report("cached build / python -c pass", figures, ours / bare, 4)


def entries(scale: float) -> bool:
    """The entries are copies of a real one under other keys, all of the kernel asked about."""
    (variant,) = json.loads(run(TTC, "build", ADD, "--json").output)["variants"]
    store = Store.default()
    item = store.read("variants", variant["key"])
    commands = {"ls": ("ls",), "why": ("why", ADD, "-D", "DEPTH=3")}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    few, many = int(1_000 * scale), int(10_000 * scale)
    for numbers in (range(1, few), range(few, many)):
        for number in numbers:
            inputs = item.record["inputs"] | {"-D DEPTH": str(-number)}
            record = item.record | {"inputs": inputs, "consts": {"DEPTH": -number}}
            store.put("variants", key_of(inputs), item._replace(record=record))
        assert len(json.loads(run(TTC, "cache", "ls", "--json").output)["entries"]) == numbers.stop
        for name, words in commands.items():
            seconds[name].append(min(run(TTC, "cache", *words).seconds for _ in range(3)))
    verdicts = [
        report(f"{name}, {many:,} / {few:,} entries", f"{b:.2f} s, {a:.2f} s", b / a, 12)
        for name, (a, b) in seconds.items()
    ]
    return all(verdicts)


def gate(scale: float) -> bool:
    """Each variant is built with zones off and on, on the base and on the merge."""
    kernels = max(2, int(1_000 * scale) // VARIANTS_OF_A_KERNEL)
    sweep = f"DEPTH={list(range(1, VARIANTS_OF_A_KERNEL + 1))}"
    source = ADD.read_text().replace("DEPTH=[2, 4]", sweep)
    for number in range(kernels):
        Path(f"add{number}.py").write_text(source.replace("def add(", f"def add{number}("))
    git = ("git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@ttc.invalid")
    run(*git, "init", "--quiet", "--initial-branch=main")
    run(*git, "add", "--", "*.py")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "-m", "Base")

    cold = run(TTC, "gate", "--base", "main", "--json")
    Path("add0.py").write_text(Path("add0.py").read_text().replace("x + y", "x * y"))
    warm = run(TTC, "gate", "--base", "main", "--json")
    first, second = json.loads(cold.output), json.loads(warm.output)
    case = f"gate, {kernels * VARIANTS_OF_A_KERNEL:,} variants"
    figures = f"{first['built']:,} builds in {cold.seconds:.0f} s"
    verdicts = [report(f"{case}, cold, MB", figures, cold.megabytes, 500)]
    figures = f"{second['cached']:,} hits in {warm.seconds:.1f} s"
    verdicts.append(report("  one kernel changed, MB", figures, warm.megabytes, 500))
    verdicts.append(
        report("  one kernel changed, builds", "", second["built"], 2 * VARIANTS_OF_A_KERNEL)
    )
    return all(verdicts)


def main() -> int:
    cases = {case.__name__: case for case in (hit, entries, gate)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument(
        "--scale", type=float, default=1, help="shrink every case, for a quick look"
    )
    args = parser.parse_args()
    met = True
    for name in args.cases or cases:
        folder = tempfile.mkdtemp(prefix="ttc-benchmark-")
        os.environ["TTC_CACHE_DIR"] = os.path.join(folder, ".cache")
        os.chdir(folder)
        try:
            met &= cases[name](args.scale)
        finally:
            shutil.rmtree(folder)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
