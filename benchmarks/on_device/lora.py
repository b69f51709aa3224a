"""The LoRA step of tests/support/llama.py at the size of SmolLM2-135M, and its ports.

Compiling 30 unrolled layers takes minutes, so PyTorch compiles one block, and JAX scans it.
"""

import functools

import numpy

import arrayx as ax
import llama

from .libraries import Absent, Arrayx, CuPy, Torch

FULL = llama.Config(width=576, heads=9, shared_heads=3, hidden=1536, vocabulary=49152), 4, 256
TINY = llama.Config(layers=2), 2, 16
RATE, BETAS, EPSILON, DECAY = 1e-2, (0.9, 0.999), 1e-8, 0.01


def setup(dtype, library):
    if isinstance(library, CuPy):
        raise Absent("CuPy has no gradients")
    config, size, length = TINY if library.is_simulated else FULL
    batch, dtype = llama.random_batch(config, size, length), numpy.dtype(dtype)
    if isinstance(library, Arrayx):
        step = llama.lora_training(config, dtype, library.device, length, library.compiled)
    else:
        port = _in_torch if isinstance(library, Torch) else _in_jax
        step = port(library, config, *_parameters(config, dtype, length))
    return functools.partial(step, batch)


@functools.cache
def _parameters(config, dtype, length):
    """The frozen weights and the adapters of each layer, then the other frozen arrays."""
    weights, adapters = llama.random_parameters(config, dtype, "cpu")
    cos, sin = llama.rotary_tables(config, length, dtype, "cpu")

    def by_layer(named):
        prefixes = [f"layers.{n}." for n in range(config.layers)]
        return [
            {name.rpartition(".")[2]: x for name, x in named.items() if name.startswith(prefix)}
            for prefix in prefixes
        ]

    rest = weights["embed_tokens"], weights["norm"], cos[:, None], sin[:, None]
    return ax.tree.map(numpy.asarray, (by_layer(weights), by_layer(adapters), rest))


def _block(library, config, x, weights, adapters, cos, sin):
    def linear(x, name):
        y = x @ weights[name].T
        if name in adapters:
            down, up = adapters[name]
            y = y + x @ down.T @ up.T * llama.LORA_SCALE
        return y

    def rotated(x):
        half = config.head_size // 2
        return x * cos + library.xp.concatenate([-x[..., half:], x[..., :half]], axis=-1) * sin

    h = library.rms_norm(x, weights["input_layernorm"])
    q, k, v = (linear(h, f"{n}_proj").reshape(*x.shape[:2], -1, config.head_size) for n in "qkv")
    x = x + linear(library.attention(rotated(q), rotated(k), v).reshape(x.shape), "o_proj")
    h = library.rms_norm(x, weights["post_attention_layernorm"])
    return x + linear(library.nn.silu(linear(h, "gate_proj")) * linear(h, "up_proj"), "down_proj")


def _head(library, x, embedding, norm, labels):
    scores = library.rms_norm(x, norm) @ embedding.T
    return library.cross_entropy(scores.reshape(-1, len(embedding)), labels.reshape(-1))


def _in_torch(library, config, *parameters):
    weights, adapters, (embedding, norm, cos, sin) = ax.tree.map(library.upload, parameters)
    leaves = [x.requires_grad_() for x in ax.tree.leaves(adapters)]
    optimizer = library.xp.optim.AdamW(leaves, RATE, BETAS, EPSILON, DECAY, fused=True)
    block = library.compiled(functools.partial(_block, library, config))
    head = library.compiled(functools.partial(_head, library))

    def step(batch):
        tokens = library.upload(batch)
        x = embedding[tokens[:, :-1]]
        for layer in zip(weights, adapters, strict=True):
            x = block(x, *layer, cos, sin)
        loss = head(x, embedding, norm, tokens[:, 1:])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss

    return step


def _in_jax(library, config, weights, adapters, rest):
    jax, (first, second) = library.jax, BETAS
    weights, adapters = (jax.tree.map(lambda *x: numpy.stack(x), *y) for y in (weights, adapters))
    moments = jax.tree.map(lambda x: numpy.zeros(x.shape, "float32"), adapters)
    frozen = library.upload((weights, *rest))
    state = library.upload((adapters, moments, moments, numpy.float32(0)))

    def loss(adapters, frozen, tokens):
        weights, embedding, norm, cos, sin = frozen
        x, _ = jax.lax.scan(
            lambda x, layer: (_block(library, config, x, *layer, cos, sin), None),
            embedding[tokens[:, :-1]],
            (weights, adapters),
        )
        return _head(library, x, embedding, norm, tokens[:, 1:])

    @jax.jit
    def updated(state, frozen, tokens):
        def moved(x, mean, square):
            size = library.xp.sqrt(square / (1 - second**count)) + EPSILON
            return (x - RATE * (DECAY * x + mean / (1 - first**count) / size)).astype(x.dtype)

        adapters, means, squares, count = state
        value, slopes = jax.value_and_grad(loss)(adapters, frozen, tokens)
        means = jax.tree.map(lambda m, g: first * m + (1 - first) * g, means, slopes)
        squares = jax.tree.map(lambda s, g: second * s + (1 - second) * g * g, squares, slopes)
        count += 1
        return value, (jax.tree.map(moved, adapters, means, squares), means, squares, count)

    def step(batch):
        nonlocal state
        value, state = updated(state, frozen, library.upload(batch))
        return value

    return step
