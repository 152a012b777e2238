"""examples/llama.py on `sim`: its logits beside transformers', and the time of a decoded token.

Run: python benchmarks/llama.py [--model NAME] [--tokens N]
It needs the extra `llama`, and torch. Exits with 1 if a target is missed.
"""

import argparse
import sys
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from measuring import report
from transformers import AutoModelForCausalLM

import ttc
from ttc.chips.chip import WORMHOLE
from ttc.observe import session
from ttc.observe.records import OpRecord

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support import llamas

PROMPT = "Tell me about the history of the bicycle."
MATRICES = ("qkv", "out", "gate_up", "down")


class Cycles(Counter[str]):
    """Adds up the launches' cycles, by kernel."""

    def op(self, record: OpRecord) -> None:
        self[record.call.kernel] += record.cycles

    def signpost(self, name: str, ns: int) -> None:
        pass


def main() -> int:
    llama, parser = llamas.example(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=llama.MODEL)
    parser.add_argument("--tokens", type=int, default=16)
    options = parser.parse_args()
    tokenizer, config, weights = llama.load(options.model)
    prompt, cycles = llama.encode(tokenizer, PROMPT), Cycles()

    with ttc.open_device("wormhole", "sim") as device:
        model = llama.Llama(llama.Native(device), config, weights, len(prompt) + options.tokens + 1)
        steps, seconds, started = [], [], time.process_time()
        for step in islice(model.generate(prompt), options.tokens):
            steps.append(step)
            seconds.append(time.process_time() - started)
            started = time.process_time()
        with session.listen(cycles), ttc.profile("kernel"):
            model.decode(steps[-1][0])
        matrices = [model.head, *(layer[name] for layer in model.layers for name in MATRICES)]
        weight_bytes = sum(2 * np.prod(matrix.shape) for matrix in matrices)

    tokens = [token for token, _ in steps]
    print(f"{len(prompt)} tokens, and then: {tokenizer.decode(tokens)!r}")
    reference = AutoModelForCausalLM.from_pretrained(options.model).float()
    with torch.no_grad():
        expected = (
            reference(torch.tensor([prompt + tokens[:-1]])).logits[0, len(prompt) - 1 :].numpy()
        )
    least = min(
        np.corrcoef(found, row)[0, 1] for (_, found), row in zip(steps, expected, strict=True)
    )
    print(f"transformers picks the same token {sum(expected.argmax(-1) == tokens)} times")
    print("cycles of a token: " + ", ".join(f"{name} {n:,}" for name, n in cycles.most_common()))

    taken = cycles.total() / WORMHOLE.clock_mhz
    streaming = weight_bytes / WORMHOLE.timing.dram_peak_gb_per_s / 1000
    median = float(np.median(seconds[1:]))
    results = [
        report("1 - the least correlation of logits", f"{least:.5f}", 1 - least, 0.001),
        report(
            "a token / its weights at DRAM's peak",
            f"{taken:.0f} / {streaming:.0f} us",
            taken / streaming,
            2.5,
        ),
        report("CPU seconds to simulate a token", "median", median, 5),
    ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
