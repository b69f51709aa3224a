"""Half precision on the CPU: float32's time over bfloat16's, so above 1 bfloat16 is faster.

    python benchmarks/halves.py [--dtype float16] [--rounds N] [--jit] [WORD ...]

It times the cases whose names have one of the words. The two dtypes take turns in one process, and
a figure is the ratio of their median times. A product goes through several weights, as a model's
layers do, so that it does not find its weight in the core's own cache.
"""

import argparse
import functools
import itertools
import operator
import runpy
import statistics
import time
from pathlib import Path
from types import SimpleNamespace

import numpy

import arrayx as np

llama = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / "tests/support/llama.py")))

SMOLLM = llama.Config(layers=4, width=576, heads=9, shared_heads=3, hidden=1536, vocabulary=4096)
"""SmolLM2-135M's widths, with fewer layers and words."""
WEIGHT_ELEMENTS = 1 << 24
PRODUCTS = {"linear": np.nn.linear, "x @ w": operator.matmul}
SIZES = [(1, 576, 1536), (4, 576, 1536), (16, 576, 1536), (256, 576, 1536), (1, 4096, 4096)]
SIZES += [(1280, 2048, 2048)]


@functools.cache
def normal(*shape):
    return np.array(numpy.random.default_rng(0).standard_normal(shape, "f"))


def product(name, rows, inputs, outputs, is_backward, is_mixed, dtype, jit):
    shape = (outputs, inputs) if name == "linear" else (inputs, outputs)
    count = max(WEIGHT_ELEMENTS // (inputs * outputs * max(rows // 16, 1)), 1)
    weights = [normal(*shape).astype(dtype) for _ in range(count)]
    x = normal(rows, inputs).astype("f" if is_mixed else dtype)

    def both_ways(x, weight):
        y, pull = np.vjp(lambda x: PRODUCTS[name](x, weight), x)
        return pull(y)

    run = jit(both_ways if is_backward else PRODUCTS[name])
    return lambda: [run(x, weight) for weight in weights]


def mul_vjp(x, y):
    return np.vjp(operator.mul, x, y)[1](y)[0]


def elementwise(function, size, dtype, jit):
    x, y, run = normal(size).astype(dtype), normal(size).astype(dtype), jit(function)
    return lambda: [run(x, y).shape for _ in range(10)]


def lora_step(config, length, dtype, jit):
    step = llama.lora_training(config, dtype, "cpu", length, jit)
    return functools.partial(step, llama.random_batch(config, 2, length))


def decoding_step(config, dtype, jit):
    weights = llama.random_parameters(config, dtype, "cpu")[0]
    tables = llama.rotary_tables(config, 128, dtype, "cpu")
    cache = llama.empty_cache(config, 128, dtype, "cpu")
    run = jit(lambda token: llama.logits(config, weights, {}, tables, token, cache, 100))
    return functools.partial(run, np.array([[1]]))


def cases():
    for name, size, *options in itertools.product(PRODUCTS, SIZES, (False, True), (False, True)):
        label = f"{name} {'x'.join(map(str, size))} {'vjp' if options[0] else 'forward'}"
        yield label + ", float32 x" * options[1], functools.partial(product, name, *size, *options)
    for function in (operator.add, operator.mul, operator.truediv, operator.iadd, mul_vjp):
        for size in (1 << 14, 1 << 20):
            yield f"{function.__name__} {size}", functools.partial(elementwise, function, size)
    for size, config, length in (("", SMOLLM, 128), (", width 64", llama.Config(layers=4), 16)):
        yield f"LoRA step{size}", functools.partial(lora_step, config, length)
        yield f"decoding step{size}", functools.partial(decoding_step, config)


def median_times(runs, rounds):
    times = [[] for _ in runs]
    for _ in range(rounds + 2):
        for run, found in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            found.append(time.perf_counter() - start)
    return [statistics.median(found[2:]) for found in times]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--dtype", default="bfloat16", choices=["bfloat16", "float16"])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--jit", action="store_true")
    options = parser.parse_args()
    dtypes, jit = (np.float32, getattr(np, options.dtype)), np.jit if options.jit else lambda f: f
    for name, make in cases():
        if any(word in name for word in options.words):
            single, half = median_times([make(dtype, jit) for dtype in dtypes], options.rounds)
            print(f"{name:44}{single * 1e3:9.3f} ms{half * 1e3:9.3f} ms{single / half:7.2f}x")


if __name__ == "__main__":
    main()
