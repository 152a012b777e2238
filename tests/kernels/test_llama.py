"""examples/llama.py, on a small model with random weights."""

import json

import numpy as np
import pytest

from support import llamas
from support.llamas import CONFIG, check_generation

llama = llamas.example()


def test_a_prompt_is_prefilled_and_tokens_are_decoded_as_numpy_has_it(device):
    check_generation(llama.Native(device), CONFIG, prompt_length=37, new_tokens=3)


def test_a_prompt_may_come_in_chunks(open_device):
    weights, tokens = llamas.random_weights(CONFIG), list(range(50))
    model = llama.Llama(llama.Native(open_device()), CONFIG, weights, len(tokens))
    model.prefill(tokens[:9])
    model.prefill(tokens[9:-1])
    expected = llamas.logits(CONFIG, weights, tokens)[-1]
    assert np.corrcoef(model.decode(tokens[-1]), expected)[0, 1] >= 0.999


def test_llama_3_slows_only_the_slow_pairs():
    scaling = {
        "rope_type": "llama3",
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
    }
    scaling["original_max_position_embeddings"] = 8192
    plain = llama.frequencies({"rope_theta": 500000.0}, 128)
    slowed = plain / llama.frequencies({"rope_theta": 500000.0, "rope_scaling": scaling}, 128)
    wavelengths = 2 * np.pi / plain
    np.testing.assert_allclose(slowed[wavelengths < 8192 / 4], 1)
    np.testing.assert_allclose(slowed[wavelengths > 8192], 8)
    assert (np.diff(slowed) > -1e-9).all()


def test_a_checkpoint_in_parts_is_loaded_from_a_folder(tmp_path, monkeypatch, capsys):
    pytest.importorskip("transformers")
    from safetensors.numpy import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers

    weights, words = (
        llamas.random_weights(CONFIG),
        {f"w{n}": n for n in range(CONFIG["vocab_size"])},
    )
    parts = {name: f"part{number % 2}.safetensors" for number, name in enumerate(weights)}
    for file in set(parts.values()):
        save_file({name: weights[name] for name in parts if parts[name] == file}, tmp_path / file)
    tokenizer = Tokenizer(models.WordLevel(words, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    for file, contents in {
        "config.json": CONFIG | {"model_type": "llama"},
        "tokenizer_config.json": {"tokenizer_class": "PreTrainedTokenizerFast"},
        "model.safetensors.index.json": {"weight_map": parts},
    }.items():
        (tmp_path / file).write_text(json.dumps(contents))

    monkeypatch.delenv("TT_METAL_SIMULATOR", raising=False)
    monkeypatch.setattr(
        "sys.argv", ["llama.py", "w5 w7 w9", "--model", str(tmp_path), "--tokens", "1"]
    )
    llama.main()
    assert capsys.readouterr().out == f"w{llamas.logits(CONFIG, weights, [5, 7, 9])[-1].argmax()}\n"
