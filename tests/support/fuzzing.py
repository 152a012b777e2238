"""Damages inputs at random, and holds whatever reads them to a cap on time and memory.

The suite runs a few cases from one seed. For more: FUZZ_SEED=7 FUZZ_SCALE=50 pytest tests/fuzz
"""

import copy
import os
import random
import re
import resource
import signal
import traceback
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from support.command import ttc
from ttc.diagnostics import Error, ExitStatus

SEED, SCALE = os.environ.get("FUZZ_SEED", "0"), float(os.environ.get("FUZZ_SCALE", "1"))
CPU_SECONDS, WAITING_SECONDS, MORE_MEMORY = 10, 60, 1 << 30

NUMBERS = [0, 1, -1, 3, 255, 4096, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63, 2**64 - 1, 10**400]
CHARACTERS = [*"\0\t\n\r\f\x1b\x85 \"'\\#%*,-./:;=?@[]{}()<>|é²٣\u2028\ufeff\U0001f600"]
ODD_VALUES = [*NUMBERS, None, True, 0.5, float("inf"), float("nan"), [], {}, [[]], [1, 2], {"": 0}]
ODD_VALUES += ["", "1", "\0", "\ud800", "../x", "<b>", "x" * 5000]


class TookTooLong(BaseException):
    """No `except Exception` may take this for damage in the input."""


@contextmanager
def capped():
    def stop(*_):
        raise TookTooLong

    timers = {
        signal.SIGPROF: (signal.ITIMER_PROF, CPU_SECONDS),
        signal.SIGALRM: (signal.ITIMER_REAL, WAITING_SECONDS),
    }
    handlers = {number: signal.signal(number, stop) for number in timers}
    limits = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MORE_MEMORY, limits[1]))
    for timer, seconds in timers.values():
        signal.setitimer(timer, seconds)
    try:
        yield
    finally:
        for number, (timer, _) in timers.items():
            signal.setitimer(timer, 0)
            signal.signal(number, handlers[number])
        resource.setrlimit(resource.RLIMIT_AS, limits)


def fuzz(count, case):
    """Runs `case(rng)`, which may return False or raise a `ttc.Error` to say that it was refused.

    Both outcomes must occur, or else the damage is too light or too heavy to prove anything.
    """
    outcomes, faults = Counter(), {}
    for number in range(int(count * SCALE)):
        try:
            with capped():
                outcomes[case(random.Random(f"{SEED}/{number}")) is not False] += 1
        except Error as error:
            assert str(error).startswith("error[E")
            outcomes[False] += 1
        except (Exception, TookTooLong):
            report = traceback.format_exc(-6)
            place = re.findall(r'File ".*", line \d+', report)[-1]
            faults.setdefault(place, f"case {number} of seed {SEED}: {report[-2500:]}")
    assert not faults, "\n".join(faults.values())
    assert outcomes[True] and outcomes[False], outcomes


def accepts(*words):
    """Whether the command took its input. Anything but that or a proper refusal is a failure."""
    outcome = ttc(*words)
    assert outcome.status != ExitStatus.BUG, f"{words!a:.400}\n{outcome.err[-1500:]}"
    if "--json" in words:
        assert outcome.json["ok"] == (outcome.status == ExitStatus.OK)
    return outcome.status != ExitStatus.BAD_INPUT


def mangled_text(rng, text, words=()):
    """`text` with a few of its tokens dropped, repeated, moved, or replaced, perhaps by `words`."""
    tokens = re.findall(r"\s+|[\w.]+|.", text) or [""]
    for _ in range(rng.choice((1, 1, 2, 4))):
        numbers = [n for n, token in enumerate(tokens) if token[:1].isdigit()]
        if numbers and rng.random() < 0.3:
            tokens[rng.choice(numbers)] = rng.choice((str, hex))(rng.choice(NUMBERS))
            continue
        at, other = rng.randrange(len(tokens)), rng.randrange(len(tokens))
        run = "".join(tokens[other : other + rng.randrange(1, 12)])
        choices = ["", tokens[other], run, run * rng.choice((2, 300)), rng.choice(CHARACTERS)]
        new = rng.choice([*choices, *rng.choices(words or tokens, k=5)])
        tokens[at] = rng.choice((new, f"{tokens[at]} {new} "))
    return "".join(tokens)[:100_000]  # about the longest argument that Linux passes


def mangled_bytes(rng, data, start=0, end=None):
    """`data` with a few bytes or words changed between `start` and `end`."""
    changed = bytearray(data)
    for _ in range(rng.choice((1, 1, 3, 10))):
        at, width = rng.randrange(start, end or len(data)), rng.choice((1, 1, 2, 4))
        old = int.from_bytes(changed[at : at + width], "little")
        new = rng.choice([*NUMBERS[:9], old + 1, old - 4, old * 2, rng.getrandbits(32)])
        changed[at : at + width] = (new % 256**width).to_bytes(width, "little")
    return bytes(changed[: len(data)])


def mangled_json(rng, document):
    """A copy of `document` in which one value, at any depth, is missing or is something else."""
    root = [copy.deepcopy(document)]
    holder, key = root, 0
    while holder[key] and isinstance(holder[key], list | dict) and rng.random() < 0.9:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if holder is not root and rng.random() < 0.15:
        del holder[key]
    elif isinstance(holder, dict) and rng.random() < 0.15:
        holder[rng.choice([value for value in ODD_VALUES if isinstance(value, str)])] = holder[key]
    else:
        alike = [value for value in ODD_VALUES if type(value) is type(holder[key])]
        holder[key] = rng.choice(rng.choice((alike or ODD_VALUES, ODD_VALUES)))
    return root[0]
