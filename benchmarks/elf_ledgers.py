"""Check the ledger of every ELF under a folder against binutils, and time both.

    python benchmarks/elf_ledgers.py FOLDER

FOLDER may be a tt-metal cache, or `ttnn/tt_metal/pre-compiled` of an unpacked ttnn wheel. Every
view must add up to readelf's section sizes, and each instruction's line is compared with
addr2line's.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

from ttc.size.attribution.ledger import account
from ttc.size.read.binary import read_binary
from ttc.size.read.sources import SourceMap
from ttc.size.report.views import LABELS, view

SECTION = re.compile(r"\] +\S+ +\w+ +\w{8} \w+ (\w+) \w\w +[A-Za-z]*A")


def binutils(tool: str, *words: object, stdin: str = "") -> str:
    command = [f"riscv64-unknown-elf-{tool}", *map(str, words)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def main(folder: Path) -> int:
    files = sorted(folder.rglob("*.elf"))
    wrong = coarse = instructions = same_line = 0
    ours = theirs = 0.0
    for path in files:
        started = time.perf_counter()
        binary = read_binary(path)
        sources = SourceMap(binary)
        entries = account(binary, sources)
        totals = {sum(row.bytes for row in view(entries, by)) for by in LABELS}
        between = time.perf_counter()
        expected = sum(int(size, 16) for size in SECTION.findall(binutils("readelf", "-SW", path)))
        code = [a for s in binary.sections if s.executable for a in range(s.address, s.end, 4)]
        places = binutils("addr2line", "-e", path, stdin="\n".join(map(hex, code))).splitlines()
        ours, theirs = ours + between - started, theirs + time.perf_counter() - between
        if totals != {expected}:
            wrong += 1
            print(f"{path}: views total {totals}, readelf {expected}")
        coarse += sources.problem is not None
        for address, place in zip(code, places, strict=True):
            line, chain = re.search(r":(\d+)", place), sources.chain(address)
            same_line += (int(line[1]) if line else 0) == (chain[-1].line if chain else 0)
        instructions += len(code)
    print(f"{len(files) - wrong:,} of {len(files):,} ELFs add up in all {len(LABELS)} views")
    print(f"{coarse:,} have no usable debug information")
    print(f"{same_line:,} of {instructions:,} instructions have the line that addr2line gives")
    print(f"ledger and views take {ours / max(theirs, 1e-9):.1f} times readelf and addr2line")
    return 1 if wrong or not files else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
