"""A Llama, from its checkpoint to text, made of `ttc.ops`. docs/llama.md goes through it.

    python examples/llama.py "What is the capital of France?"
    ttc profile examples/llama.py --tokens 2

It needs the extra `llama`. With --ttnn the same kernels run as ops of ttnn, on ttnn's device.
"""

import argparse
import json
import os
import sys
from contextlib import closing
from itertools import islice

import numpy as np

import ttc
from ttc import ROW_MAJOR, TILED, bf16, i32, ops

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHUNK = 128  # tokens that are prefilled at once, whose activations must fit in L1


class Llama:
    """One user's conversation, of at most `length` tokens. `weights` has Hugging Face's names."""

    def __init__(self, device, config, weights, length):
        self.device, self.length = device, 0
        self.heads = config["num_attention_heads"]
        self.key_heads = config.get("num_key_value_heads", self.heads)
        self.size = config.get("head_dim") or config["hidden_size"] // self.heads
        self.epsilon = config["rms_norm_eps"]
        angles = np.outer(np.arange(length), frequencies(config, self.size))
        table = weights["model.embed_tokens.weight"]
        self.table, self.cos, self.sin = (
            device.tensor(rows, bf16, layout=ROW_MAJOR)
            for rows in (table, np.cos(angles), np.sin(angles))
        )

        def matrix(parts, norm=None):
            """Products of one input become one. It takes in the weights of the norm before it."""
            gains = weights[f"{norm}.weight"].astype(np.float32) if norm else 1
            return device.tensor((np.concatenate(parts) * gains).T, bf16)

        def layer(prefix):
            cache = np.zeros((1, self.key_heads, length, self.size))
            q, k, v, o = (weights[f"{prefix}self_attn.{name}_proj.weight"] for name in "qkvo")
            gate, up, down = (
                weights[f"{prefix}mlp.{n}_proj.weight"] for n in ("gate", "up", "down")
            )
            return {
                "qkv": matrix([q, k, v], f"{prefix}input_layernorm"),
                "cache": (device.tensor(cache, bf16), device.tensor(cache, bf16)),
                "out": matrix([o]),
                "gate_up": matrix([gate, up], f"{prefix}post_attention_layernorm"),
                "down": matrix([down]),
            }

        layers = progress("loading", range(config["num_hidden_layers"]))
        self.layers = [layer(f"model.layers.{number}.") for number in layers]
        self.head = matrix([weights.get("lm_head.weight", table)], "model.norm")
        self.ones = device.tensor(np.ones(config["hidden_size"]), bf16)
        # An op's result lies where its input does, so all the activations stay in L1.
        self.token, self.position = (device.tensor([0], i32, memory="l1") for _ in range(2))

    def project(self, x, matrix, out=None):
        """RMSNorm and then a product, which for one token are one kernel."""
        if x.shape[-2] == 1:
            return ops.matmul(x, matrix, rmsnorm=self.epsilon, out=out)
        return ops.matmul(ops.rmsnorm(x, self.ones, epsilon=self.epsilon), matrix, out=out)

    def run_layers(self, layers, tokens, positions, decodes):
        """The first of `positions` is also where the tokens go in the caches."""
        x = ops.embedding(tokens, self.table)
        cos, sin = ops.embedding(positions, self.cos), ops.embedding(positions, self.sin)
        qkv = q = seen = joined = both = hidden = None  # made once, for all the layers
        for layer in layers:
            qkv = self.project(x, layer["qkv"], out=qkv)
            ops.rotary(qkv, cos, sin, self.heads + self.key_heads, out=qkv)
            ops.update_cache(qkv, positions, *layer["cache"])
            q = ops.split_heads(qkv, self.heads, self.size, by_token=decodes, out=q)
            if decodes:
                seen = ops.sdpa_decode(q, *layer["cache"], positions, out=seen)
            else:
                seen = ops.sdpa(q, *layer["cache"], offset=self.length, out=seen)
            joined = ops.join_heads(seen, by_token=decodes, out=joined)
            ops.matmul(joined, layer["out"], add=x, out=x)

            both = self.project(x, layer["gate_up"], out=both)
            hidden = ops.swiglu(both, out=hidden)
            ops.matmul(hidden, layer["down"], add=x, out=x)
        return x

    def prefill(self, tokens):
        """Take up to CHUNK more tokens at once."""
        positions = self.length + np.arange(len(tokens))
        given = (self.device.tensor(each, i32, memory="l1") for each in (tokens, positions))
        self.run_layers(progress("prefilling", self.layers), *given, decodes=False)
        self.length += len(tokens)

    def decode(self, token):
        """Take one more token, and return the logits of the next."""
        self.device.write(self.token, [token])
        self.device.write(self.position, [self.length])
        self.length += 1
        return self.device.repeat(self.step)[0]

    def step(self):
        x = self.run_layers(self.layers, self.token, self.position, decodes=True)
        return self.project(x, self.head)

    def generate(self, prompt):
        """Each likeliest token that follows `prompt`, with the logits that chose it."""
        *start, token = prompt
        for first in range(0, len(start), CHUNK):
            self.prefill(start[first : first + CHUNK])
        while True:
            logits = self.decode(token)
            token = int(logits.argmax())
            yield token, logits


def frequencies(config, size):
    """The angle of each pair of a head, for one position. Llama 3 slows the slow ones further."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    theta = rope.get("rope_theta") or config.get("rope_theta", 10000)
    plain, kind = theta ** (-np.arange(0, size, 2) / size), rope.get("rope_type", rope.get("type"))
    if kind in (None, "default"):
        return plain
    if kind != "llama3":
        sys.exit(f"this example lacks the rotary scaling {kind!r}")
    turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
    kept = np.interp(turns, (rope["low_freq_factor"], rope["high_freq_factor"]), (0, 1))
    return plain * (kept + (1 - kept) / rope["factor"])


class Native:
    """ttc's own runtime, which records a step once and then replays it."""

    def __init__(self, device):
        self.device, self.tensor, self.close, self.trace = device, device.tensor, device.close, None

    def write(self, tensor, values):
        tensor.write(values)

    def repeat(self, step):
        if self.trace is None:
            with self.device.capture() as self.trace:
                self.result = step()
        self.trace.replay()
        return self.result.numpy()


class Ttnn:
    """ttnn's device and tensors. Every step is launched afresh."""

    def __init__(self, device):
        self.ttnn, self.device = sys.modules["ttnn"], device

    def on_host(self, values, format, layout=TILED):
        ttnn, values = self.ttnn, np.asarray(values, np.int32 if format == i32 else np.float32)
        dtype = ttnn.int32 if format == i32 else ttnn.bfloat16
        layout = ttnn.TILE_LAYOUT if layout == TILED else ttnn.ROW_MAJOR_LAYOUT
        return ttnn.Tensor(values.ravel().tolist(), list(values.shape), dtype, layout)

    def tensor(self, values, format, layout=TILED, memory="dram"):
        config = self.ttnn.L1_MEMORY_CONFIG if memory == "l1" else self.ttnn.DRAM_MEMORY_CONFIG
        return self.ttnn.to_device(self.on_host(values, format, layout), self.device, config)

    def write(self, tensor, values):
        self.ttnn.copy_host_to_device_tensor(self.on_host(values, i32), tensor)

    def repeat(self, step):
        return np.array(self.ttnn.from_device(step()).to_list(), np.float32)

    def close(self):
        self.ttnn.close_device(self.device)


def progress(what, items):
    for number, item in enumerate(items, 1):
        if sys.stderr.isatty():
            end = "\r" if number < len(items) else "\r\033[K"
            print(f"{what} layer {number} of {len(items)}", end=end, file=sys.stderr)
        yield item


def load(name):
    """The tokenizer, the configuration and the weights of a model on Hugging Face, or a folder."""
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # that torch is missing
    try:
        from safetensors.numpy import load_file
        from transformers import AutoTokenizer
        from transformers.utils import cached_file
    except ImportError as error:
        sys.exit(f'{error}: in the checkout of ttc, run `pip install ".[llama]"`')

    def read(file):
        with open(cached_file(name, file)) as opened:
            return json.load(opened)

    try:
        config = read("config.json")
        if (
            config["model_type"] != "llama"
            or config.get("attention_bias")
            or config.get("mlp_bias")
        ):
            sys.exit(f"{name} is not a Llama without biases")
        try:
            files = [cached_file(name, "model.safetensors")]
        except OSError:  # a large model comes in parts
            parts = set(read("model.safetensors.index.json")["weight_map"].values())
            files = [cached_file(name, part) for part in parts]
        weights = {key: value for file in files for key, value in load_file(file).items()}
        return AutoTokenizer.from_pretrained(name), config, weights
    except OSError as error:
        sys.exit(f"cannot load {name}: {error}")


def encode(tokenizer, prompt):
    """A model that was tuned to chat gets the prompt as a user's message."""
    if not tokenizer.chat_template:
        return tokenizer.encode(prompt)
    chat = [{"role": "user", "content": prompt}]
    text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    return tokenizer.encode(text, add_special_tokens=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("prompt", nargs="?", default="What is the capital of France?")
    parser.add_argument("--model", default=MODEL, help="or a folder")
    parser.add_argument("--tokens", type=int, default=16, help="the most to add")
    parser.add_argument("--layers", type=int, help="run only the first so many")
    parser.add_argument("--arch", default="wormhole", choices=("wormhole", "blackhole"))
    parser.add_argument("--ttnn", action="store_true", help="run the kernels as ops of ttnn")
    options = parser.parse_args()

    tokenizer, config, weights = load(options.model)
    config["num_hidden_layers"] = len(range(config["num_hidden_layers"])[: options.layers])
    prompt = encode(tokenizer, options.prompt)
    if not prompt or options.tokens < 1:
        parser.error("there must be a prompt, and at least one token to add")
    if options.ttnn:
        import ttnn

        device = Ttnn(ttnn.open_device(device_id=0))
    else:
        device = Native(ttc.open_device(options.arch))
    with closing(device):
        model, answer, shown = Llama(device, config, weights, len(prompt) + options.tokens), [], ""
        for token, _ in islice(model.generate(prompt), options.tokens):
            answer.append(token)
            text = tokenizer.decode(answer, skip_special_tokens=True).rstrip("\ufffd")
            print(text[len(shown) :], end="", flush=True)  # a character may take several tokens
            shown = text
            if token == tokenizer.eos_token_id:
                break
    print()


if __name__ == "__main__":
    main()
