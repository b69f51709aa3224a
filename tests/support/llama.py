"""A Llama-style model as a user would write it: a LoRA training step, and decoding with a cache.

Weights have the names that they have in a Hugging Face checkpoint.
"""

from typing import NamedTuple

import numpy

import arrayx as np
from arrayx import nn, optim

RANK, LORA_SCALE = 4, 2.0


class Config(NamedTuple):
    layers: int = 30
    width: int = 64
    heads: int = 4
    shared_heads: int = 2
    hidden: int = 128
    vocabulary: int = 96
    rope_base: float = 10000.0
    eps: float = 1e-5

    @property
    def head_size(self):
        return self.width // self.heads


def _shapes(config):
    shared = config.shared_heads * config.head_size
    per_layer = {
        "input_layernorm": (config.width,),
        "self_attn.q_proj": (config.width, config.width),
        "self_attn.k_proj": (shared, config.width),
        "self_attn.v_proj": (shared, config.width),
        "self_attn.o_proj": (config.width, config.width),
        "post_attention_layernorm": (config.width,),
        "mlp.gate_proj": (config.hidden, config.width),
        "mlp.up_proj": (config.hidden, config.width),
        "mlp.down_proj": (config.width, config.hidden),
    }
    return {"embed_tokens": (config.vocabulary, config.width), "norm": (config.width,)} | {
        f"layers.{n}.{name}": shape
        for n in range(config.layers)
        for name, shape in per_layer.items()
    }


def random_parameters(config, dtype, device):
    """The frozen weights, and a pair of LoRA matrices for each query and value projection."""
    rng = numpy.random.default_rng(0)

    def drawn(*shape):
        values = rng.standard_normal(shape, "f") * shape[-1] ** -0.5 + (len(shape) == 1)
        return np.array(values.astype(dtype), device=device)

    weights = {name: drawn(*shape) for name, shape in _shapes(config).items()}
    adapters = {
        name: (drawn(RANK, weight.shape[1]), drawn(len(weight), RANK))
        for name, weight in weights.items()
        if name.endswith(("q_proj", "v_proj"))
    }
    return weights, adapters


def rotary_tables(config, length, dtype, device):
    with np.default_device(device):
        frequencies = nn.rotary_frequencies(config.head_size, config.rope_base)
        return [table.astype(dtype) for table in nn.rotary_tables(np.arange(length), frequencies)]


def empty_cache(config, length, dtype, device):
    shape = (1, config.shared_heads, length, config.head_size)
    return [[np.zeros(shape, dtype, device=device) for _ in "kv"] for _ in range(config.layers)]


def logits(config, weights, adapters, tables, tokens, cache=None, start=0):
    """With a cache, `tokens` is a prompt, or the one token that follows `start` others."""
    batch, length = tokens.shape
    stop = start + length
    cos, sin = (table[start:stop] for table in tables)

    def linear(x, name):
        y = nn.linear(x, weights[name])
        if name in adapters:
            down, up = adapters[name]
            y = y + nn.linear(nn.linear(x, down), up) * x.dtype.type(LORA_SCALE)
        return y

    def heads(x, name):
        return linear(x, name).reshape(batch, length, -1, config.head_size).transpose(0, 2, 1, 3)

    def norm(x, name):
        return nn.rms_norm(x, (config.width,), weights[name], config.eps)

    x = nn.embedding(tokens, weights["embed_tokens"])
    for n in range(config.layers):
        layer = f"layers.{n}."
        h = norm(x, layer + "input_layernorm")
        q = nn.rotary_embedding(heads(h, layer + "self_attn.q_proj"), cos, sin)
        k = nn.rotary_embedding(heads(h, layer + "self_attn.k_proj"), cos, sin)
        v = heads(h, layer + "self_attn.v_proj")
        if cache is not None:
            keys, values = cache[n]
            keys[:, :, start:stop], values[:, :, start:stop] = k, v
            k, v = keys[:, :, :stop], values[:, :, :stop]
        mixed = nn.scaled_dot_product_attention(q, k, v, is_causal=start == 0, enable_gqa=True)
        mixed = mixed.transpose(0, 2, 1, 3).reshape(batch, length, config.width)
        x = x + linear(mixed, layer + "self_attn.o_proj")
        h = norm(x, layer + "post_attention_layernorm")
        gated = nn.silu(linear(h, layer + "mlp.gate_proj")) * linear(h, layer + "mlp.up_proj")
        x = x + linear(gated, layer + "mlp.down_proj")
    return nn.linear(norm(x, "norm"), weights["embed_tokens"])


def lora_training(config, dtype, device, length=16, transform=lambda f: f):
    """A function that takes one step of AdamW on a batch of NumPy's, and gives the loss."""
    weights, adapters = random_parameters(config, dtype, device)
    tables, optimizer = rotary_tables(config, length, dtype, device), optim.adamw(1e-2)
    state = optimizer.init(adapters)

    def loss(adapters, tokens):
        scores = logits(config, weights, adapters, tables, tokens[:, :-1])
        return nn.cross_entropy(scores.reshape(-1, config.vocabulary), tokens[:, 1:].reshape(-1))

    @transform
    def updated(adapters, state, tokens):
        value, slopes = np.value_and_grad(loss)(adapters, tokens)
        return value, *optimizer.update(adapters, slopes, state)

    def step(batch):
        nonlocal adapters, state
        value, adapters, state = updated(adapters, state, np.array(batch, device=device))
        return value

    return step


def random_batch(config, size=2, length=16):
    return numpy.random.default_rng(1).integers(0, config.vocabulary, (size, length + 1))
