"""A layer of examples/llama.py, with its kernels as ops of ttnn."""

import pytest

pytest.importorskip("ttnn")

from support import llamas


def test_a_layer_prefills_and_decodes_as_numpy_has_it(device):
    config = llamas.CONFIG | {"num_hidden_layers": 1}
    llamas.check_generation(llamas.example().Ttnn(device), config, prompt_length=5, new_tokens=2)
