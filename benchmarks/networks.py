"""Neural networks in float32: eager PyTorch's time over arrayx's, with `jit` and without.

    python benchmarks/networks.py [--rounds N] [mlp] [transformer] [gpt2] [attention]

The libraries take turns in separate processes, and their results must agree.
"""

import argparse
import functools
import itertools
import json
import resource
import runpy
import subprocess
import sys
import time
from pathlib import Path

WARM_UP_SECONDS, TIMED_SECONDS, CHECKED_STEPS = 3.0, 2.0, 3
RATE = 0.05
TOKENS = 16_384


class Library:
    def __init__(self, name):
        self.is_torch = name == "torch"
        if self.is_torch:
            import torch

            self.np, self.nn = torch, torch.nn.functional
        else:
            import arrayx

            self.np, self.nn = arrayx, arrayx.nn
            if name == "eager":
                arrayx.jit = lambda function: function  # the GPT-2 example calls it too
        import numpy

        self.rng = numpy.random.default_rng(0)

    def array(self, values):
        return self.np.tensor(values) if self.is_torch else self.np.array(values)

    def normal(self, *shape, scale=1.0):
        return self.array(self.rng.standard_normal(shape, "float32") * scale)

    def labels(self, classes, *shape):
        return self.array(self.rng.integers(0, classes, shape))

    def dense(self, inputs, outputs):
        return [self.normal(outputs, inputs, scale=inputs**-0.5), self.normal(outputs, scale=0.02)]

    def norm(self, width):
        return [1 + self.normal(width, scale=0.02), self.normal(width, scale=0.02)]

    def training_step(self, loss, layers):
        """One step of gradient descent, which returns the loss before it."""
        weights = [*itertools.chain(*layers)]
        if self.is_torch:
            optimiser = self.np.optim.SGD([w.requires_grad_() for w in weights], RATE)

            def step():
                optimiser.zero_grad()
                (value := loss(layers)).backward()
                optimiser.step()
                return value.item()

            return step

        @self.np.jit
        def jitted():
            value, slopes = self.np.value_and_grad(loss)(layers)
            for weight, slope in zip(weights, itertools.chain(*slopes), strict=True):
                weight -= RATE * slope
            return value

        return lambda: float(jitted())


def mlp(lib):
    """A training step: 784-512-512-10, on 256 examples."""
    x, labels, nn = lib.normal(256, 784), lib.labels(10, 256), lib.nn

    def loss(layers):
        hidden = x
        for layer in layers[:-1]:
            hidden = nn.relu(nn.linear(hidden, *layer))
        return nn.cross_entropy(nn.linear(hidden, *layers[-1]), labels)

    return lib.training_step(loss, [lib.dense(784, 512), lib.dense(512, 512), lib.dense(512, 10)])


def transformer(lib, batch=8, length=128, width=256, heads=4, depth=2, words=1000):
    """A training step: 2 causal blocks of width 256, on 8 texts of 128 tokens."""
    tokens, labels, nn = lib.labels(words, batch, length), lib.labels(words, batch * length), lib.nn
    layers = [[lib.normal(words, width), lib.normal(length, width)]]
    for _ in range(depth):
        layers += [lib.norm(width), *[lib.dense(width, width) for _ in range(4)]]
        layers += [lib.norm(width), lib.dense(width, 4 * width), lib.dense(4 * width, width)]
    layers += [lib.norm(width), lib.dense(width, words)]

    def loss(layers):
        (table, places), rest = layers[0], iter(layers[1:])

        def dense(x):
            return nn.linear(x, *next(rest))

        def norm(x):
            return nn.layer_norm(x, (width,), *next(rest))

        x = nn.embedding(tokens, table) + places
        for _ in range(depth):
            normed = norm(x)
            parts = [dense(normed).reshape(batch, length, heads, -1).swapaxes(1, 2) for _ in "qkv"]
            mixed = nn.scaled_dot_product_attention(*parts, is_causal=True)
            x = x + dense(mixed.swapaxes(1, 2).reshape(x.shape))
            x = x + dense(nn.gelu(dense(norm(x))))
        return nn.cross_entropy(dense(norm(x)).reshape(-1, words), labels)

    return lib.training_step(loss, layers)


def generate_in_pytorch(config, weights, tokens, count):
    """What examples/gpt2.py does, with none of a model library's overhead."""
    import torch

    nn, heads, width, seen = torch.nn.functional, config["n_head"], config["n_embd"], 0
    caches = torch.zeros(config["n_layer"], 2, 1, heads, len(tokens) + count, width // heads)

    def dense(x, name):
        return torch.addmm(weights[f"{name}.bias"], x, weights[f"{name}.weight"])

    def norm(x, name):
        return nn.layer_norm(x, (width,), weights[f"{name}.weight"], weights[f"{name}.bias"])

    for _ in range(count):
        end = seen + len(tokens)
        x = weights["wte.weight"][tokens] + weights["wpe.weight"][seen:end]
        for layer, cache in enumerate(caches):
            block = f"h.{layer}"
            parts = dense(norm(x, f"{block}.ln_1"), f"{block}.attn.c_attn")
            parts = parts.reshape(1, len(x), 3, heads, -1).permute(2, 0, 3, 1, 4)
            cache[..., seen:end, :] = parts[1:]
            mixed = nn.scaled_dot_product_attention(
                parts[0], *cache[..., :end, :], is_causal=not seen
            )
            x = x + dense(mixed.swapaxes(1, 2).reshape(x.shape), f"{block}.attn.c_proj")
            hidden = dense(norm(x, f"{block}.ln_2"), f"{block}.mlp.c_fc")
            x = x + dense(nn.gelu(hidden, approximate="tanh"), f"{block}.mlp.c_proj")
        logits = nn.linear(norm(x[-1], "ln_f"), weights["wte.weight"])
        seen, tokens = end, [int(logits.argmax())]
        yield tokens[0], logits


def gpt2(lib, width=768, depth=6):
    """Generating 20 tokens after 10, with random weights of distilgpt2's shapes."""
    config = {"n_embd": width, "n_head": 12, "n_layer": depth, "layer_norm_epsilon": 1e-5}
    layers = {"ln_f": lib.norm(width)}
    sizes = {"attn.c_attn": (1, 3), "attn.c_proj": (1, 1), "mlp.c_fc": (1, 4), "mlp.c_proj": (4, 1)}
    for block in range(depth):
        layers |= {f"h.{block}.ln_{k}": lib.norm(width) for k in (1, 2)}
        for name, (m, n) in sizes.items():
            shapes = (m * width, n * width), (n * width,)
            layers[f"h.{block}.{name}"] = [lib.normal(*shape, scale=0.02) for shape in shapes]
    weights = {"wte.weight": lib.normal(50257, width, scale=0.02)}
    weights["wpe.weight"] = lib.normal(1024, width, scale=0.02)
    for name, (weight, bias) in layers.items():
        weights |= {f"{name}.weight": weight, f"{name}.bias": bias}
    example = str(Path(__file__).parents[1] / "examples" / "gpt2.py")
    generate = generate_in_pytorch if lib.is_torch else runpy.run_path(example)["generate"]
    return lambda: sum(float(x.max()) for _, x in generate(config, weights, [*range(10)], 20))


def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def attention_memory():
    """The growth of the process's peak in MB, less the operands. It includes the results."""
    lib = Library("arrayx")
    attend = functools.partial(lib.nn.scaled_dot_product_attention, is_causal=True)
    gradient = lib.np.grad(lambda *operands: attend(*operands).sum(), (0, 1, 2))
    before, figures = peak_bytes(), []
    operands = [lib.normal(1, 1, TOKENS, 64) for _ in "qkv"]
    for function in (attend, gradient):
        function(*operands)
        figures.append((peak_bytes() - before - sum(x.nbytes for x in operands)) / 1e6)
    return figures


WORKLOADS = {"mlp": mlp, "transformer": transformer, "gpt2": gpt2}


def times_within(seconds, step):
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return times


def measure(library, name):
    if name == "attention":
        return attention_memory()
    step = WORKLOADS[name](Library(library))
    results = [step() for _ in range(CHECKED_STEPS)]
    times_within(WARM_UP_SECONDS, step)
    times = sorted(times_within(TIMED_SECONDS, step))
    return times[len(times) // 2], results


def in_a_process(library, name):
    command = [sys.executable, __file__, "--measure", library, name]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def compare(name, rounds):
    libraries = "torch", "arrayx", "eager"
    runs = [[in_a_process(library, name) for library in libraries] for _ in range(rounds)]
    for (_, want), *ours in runs:
        for _, got in ours:
            if not all(abs(x - y) <= 1e-4 * abs(y) for x, y in zip(got, want, strict=True)):
                sys.exit(f"{name}: arrayx gives {got}, but PyTorch gives {want}")
    theirs, jit, eager = (min(seconds for seconds, _ in side) for side in zip(*runs, strict=True))
    ratios = f"{theirs / jit:.2f}x with jit, {theirs / eager:.2f}x without"
    return f"{ratios}; PyTorch takes {theirs * 1e3:.2f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    known = [*WORKLOADS, "attention"]
    parser.add_argument("names", nargs="*", default=known, help=f"any of {', '.join(known)}")
    parser.add_argument("--rounds", type=int, default=3, help="the best median counts")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not set(options.names) <= set(known) or options.rounds < 1:
        parser.error(f"choose among {', '.join(known)}, for at least one round")
    for name in options.names:
        if options.measure:
            print(json.dumps(measure(options.measure, name)))
        elif name == "attention":
            forward, backward = in_a_process("arrayx", name)
            print(
                f"{name:12} {forward:.0f} MB forward, {backward:.0f} MB with the gradients "
                f"(target 200 MB); one head of 64 over {TOKENS:,} tokens"
            )
        else:
            print(f"{name:12} {compare(name, options.rounds)}", flush=True)


if __name__ == "__main__":
    main()
