"""A small Llama with random weights, and what NumPy makes of it."""

import importlib.util
from pathlib import Path

import ml_dtypes
import numpy as np

CONFIG = {
    "hidden_size": 128,
    "intermediate_size": 160,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 64,
    "num_hidden_layers": 2,
    "rms_norm_eps": 1e-5,
    "rope_theta": 1000.0,
    "vocab_size": 200,
}


def example():
    """examples/llama.py, as a module."""
    path = Path(__file__).parents[2] / "examples" / "llama.py"
    specification = importlib.util.spec_from_file_location("llama", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def random_weights(config):
    """By Hugging Face's names, in bf16. A matrix is (outputs, inputs)."""
    hidden, inner, known = (
        config[key] for key in ("hidden_size", "intermediate_size", "vocab_size")
    )
    queries, keys = (
        config[f"num_{of}_heads"] * config["head_dim"] for of in ("attention", "key_value")
    )
    in_layer = {
        "input_layernorm": (hidden,),
        "self_attn.q_proj": (queries, hidden),
        "self_attn.k_proj": (keys, hidden),
        "self_attn.v_proj": (keys, hidden),
        "self_attn.o_proj": (hidden, queries),
        "post_attention_layernorm": (hidden,),
        "mlp.gate_proj": (inner, hidden),
        "mlp.up_proj": (inner, hidden),
        "mlp.down_proj": (hidden, inner),
    }
    shapes = {
        "model.embed_tokens": (known, hidden),
        "model.norm": (hidden,),
        "lm_head": (known, hidden),
    }
    for layer in range(config["num_hidden_layers"]):
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in in_layer.items()}
    random = np.random.default_rng(0)

    def draw(shape):
        return (
            random.normal(0, 1.5 / shape[1] ** 0.5, shape)
            if shape[1:]
            else random.uniform(0.5, 1.5, shape)
        )

    return {
        f"{name}.weight": draw(shape).astype(ml_dtypes.bfloat16) for name, shape in shapes.items()
    }


def turned(x, cos, sin):
    """Rotary embedding of the heads in each row, with each pair as a complex number."""
    halves = x.reshape(*x.shape[:-1], -1, 2, cos.shape[-1])
    points = (halves[..., 0, :] + 1j * halves[..., 1, :]) * (cos + 1j * sin)[:, None]
    return np.stack([points.real, points.imag], axis=-2).reshape(x.shape)


def logits(config, weights, tokens):
    """Of the token after each of `tokens`, in float64 and with no cache."""
    size, count = config["head_dim"], len(tokens)
    angles = np.outer(range(count), config["rope_theta"] ** -np.linspace(0, 1, size // 2, False))

    def get(name):
        return weights[f"{name}.weight"].astype(np.float64)

    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * get(name)

    x = get("model.embed_tokens")[tokens]
    for layer in (f"model.layers.{n}" for n in range(config["num_hidden_layers"])):
        q, k, v = (
            norm(x, f"{layer}.input_layernorm") @ get(f"{layer}.self_attn.{n}_proj").T
            for n in "qkv"
        )
        q, k = (turned(each, np.cos(angles), np.sin(angles)) for each in (q, k))
        q, k, v = (each.reshape(count, -1, size).swapaxes(0, 1) for each in (q, k, v))
        k, v = (np.repeat(each, len(q) // len(each), axis=0) for each in (k, v))
        shares = np.exp(q @ k.swapaxes(1, 2) / size**0.5) * np.tri(count)
        seen = (shares / shares.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(count, -1)
        x = x + seen @ get(f"{layer}.self_attn.o_proj").T
        normal = norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (normal @ get(f"{layer}.mlp.{name}_proj").T for name in ("gate", "up"))
        x = x + gate / (1 + np.exp(-gate)) * up @ get(f"{layer}.mlp.down_proj").T
    return norm(x, "model.norm") @ get("lm_head").T


def check_generation(device, config, prompt_length, new_tokens):
    """Runs the example's model on one of its devices, and holds each step's logits to NumPy's."""
    weights, tokens = random_weights(config), np.arange(prompt_length).tolist()
    steps = example().Llama(device, config, weights, prompt_length + new_tokens).generate(tokens[:])
    for _ in range(new_tokens):
        token, found = next(steps)
        expected = logits(config, weights, tokens)[-1]
        assert np.corrcoef(found, expected)[0, 1] >= 0.999
        assert np.abs(found - expected).max() <= 0.05 * np.abs(expected).max()
        tokens.append(token)
