"""A float32 training step of a convolutional network: eager PyTorch's time over arrayx's.

Each library runs in processes of its own, in turn, so that their thread pools never meet.
"""

import argparse
import functools
import json
import statistics
import subprocess
import sys
import time

import numpy

BATCH, SIDE, CLASSES, RATE = 64, 32, 10, 0.002
CHANNELS = [(3, 32), (32, 32), (32, 64), (64, 64)]
COMPARED_STEPS, WARM_SECONDS, TIMED_STEPS = 4, 3, 15


def problem():
    rng = numpy.random.default_rng(0)
    shapes = [(outputs, inputs, 3, 3) for inputs, outputs in CHANNELS]
    shapes.append((CLASSES, CHANNELS[-1][1] * (SIDE // 4) ** 2))
    weights = []
    for shape in shapes:
        weights += [rng.normal(0, numpy.prod(shape[1:]) ** -0.5, shape), numpy.zeros(shape[0])]
    images = rng.normal(size=(BATCH, 3, SIDE, SIDE)).astype("f4")
    return [x.astype("f4") for x in weights], images, rng.integers(0, CLASSES, BATCH)


def scores(nn, weights, x):
    for k in range(len(CHANNELS)):
        x = nn.relu(nn.conv2d(x, weights[2 * k], weights[2 * k + 1], padding=1))
        if k % 2:
            x = nn.max_pool2d(x, 2)
    return x.reshape(BATCH, -1) @ weights[-2].T + weights[-1]


def in_arrayx(weights, images, labels, jit=True):
    import arrayx as ax

    weights, images, labels = ax.tree.map(ax.array, (weights, images, labels))

    def loss(weights):
        logs = ax.special.log_softmax(scores(ax.nn, weights, images), axis=1)
        return -logs[ax.arange(BATCH), labels].mean()

    def step():
        value, slopes = ax.value_and_grad(loss)(weights)
        weights[:] = [x - RATE * slope for x, slope in zip(weights, slopes, strict=True)]
        return value, slopes

    return ax.jit(step) if jit else step


def in_pytorch(weights, images, labels):
    import torch
    from torch.nn import functional

    weights = [torch.tensor(x, requires_grad=True) for x in weights]
    images, labels = torch.tensor(images), torch.tensor(labels)
    optimiser = torch.optim.SGD(weights, RATE)

    def step():
        optimiser.zero_grad()
        value = functional.cross_entropy(scores(functional, weights, images), labels)
        value.backward()
        optimiser.step()
        return value.detach(), [x.grad for x in weights]

    return step


LIBRARIES = {
    "arrayx": in_arrayx,
    "eager": functools.partial(in_arrayx, jit=False),
    "pytorch": in_pytorch,
}


def measure(library):
    """The median time of a step, then the first gradient's norms and the next few losses."""
    step, results = LIBRARIES[library](*problem()), []
    # Later gradients drift apart, as rounding switches some ReLUs and maxima.
    results += [float((slope**2).sum()) ** 0.5 for slope in step()[1]]
    results += [float(step()[0]) for _ in range(COMPARED_STEPS)]
    deadline = time.perf_counter() + WARM_SECONDS
    while time.perf_counter() < deadline:
        step()
    times = []
    for _ in range(TIMED_STEPS):
        start = time.perf_counter()
        step()
        times.append(time.perf_counter() - start)
    return statistics.median(times), results


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=LIBRARIES, help="measure one library in this process")
    options = parser.parse_args()
    if options.only:
        print(json.dumps(measure(options.only)))
        return
    best, results = dict.fromkeys(LIBRARIES, numpy.inf), {}
    for _ in range(options.rounds):
        for library in LIBRARIES:
            printed = subprocess.check_output([sys.executable, __file__, "--only", library])
            seconds, results[library] = json.loads(printed)
            best[library] = min(best[library], seconds)
        for got in results.values():
            numpy.testing.assert_allclose(got, results["pytorch"], rtol=1e-3)
    for library, seconds in best.items():
        print(f"{library}: {1000 * seconds:.1f} ms a step")
    jit, eager = (best["pytorch"] / best[library] for library in ("arrayx", "eager"))
    print(f"CNN step against PyTorch: {jit:.2f}x with jit, {eager:.2f}x without")


if __name__ == "__main__":
    main()
