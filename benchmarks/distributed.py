"""A 64 MB `all_reduce` against raw mpi4py, and training on two single-threaded ranks against one.

Run it with plain `python`; it starts its own jobs.
"""

import itertools
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy

import arrayx as np
from arrayx import distributed as dist

BATCH, WIDTHS = 2048, (784, 512, 512, 10)
ROUNDS = 3


def seconds(function: Callable[[], Any]) -> float:
    """Until the last rank has finished."""
    dist.barrier()
    start = time.perf_counter()
    function()
    return float(dist.all_reduce(time.perf_counter() - start, "max"))


def all_reduce() -> list[float]:
    from mpi4py import MPI

    x, plain = np.ones(1 << 24, np.float32), numpy.ones(1 << 24, numpy.float32)
    out = numpy.zeros_like(plain)
    calls = [lambda: dist.all_reduce(x), lambda: MPI.COMM_WORLD.Allreduce(plain, out)]
    times = [[*map(seconds, calls)] for _ in range(23)]
    return [*map(statistics.median, zip(*times[3:], strict=True))]


def loss(layers: Any, x: Any, y: Any) -> Any:
    for weight, bias in layers[:-1]:
        x = np.tanh(x @ weight + bias)
    return np.mean((x @ layers[-1][0] + layers[-1][1] - y) ** 2)


def training() -> list[float]:
    rng = np.random.default_rng(0)
    layers = [
        (rng.standard_normal((m, n), np.float32) / m**0.5, np.zeros(n, np.float32))
        for m, n in itertools.pairwise(WIDTHS)
    ]
    x, y = (
        np.split(rng.standard_normal((BATCH, width), np.float32), dist.size())[dist.rank()]
        for width in (WIDTHS[0], WIDTHS[-1])
    )

    def step() -> None:
        gradients = np.grad(loss)(layers, x, y)
        if dist.size() > 1:
            gradients = dist.average_gradients(gradients)
        for weight, slope in zip(np.tree.leaves(layers), np.tree.leaves(gradients), strict=True):
            weight -= 0.01 * slope

    return [statistics.median([seconds(step) for _ in range(15)][3:])]


def job(ranks: int, workload: str) -> list[float]:
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"
    threads = dict.fromkeys(("ARRAYX_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
    command = [mpiexec, "-n", str(ranks), sys.executable, __file__, workload]
    return [*map(float, subprocess.check_output(command, env=os.environ | threads).split())]


def main() -> None:
    ours, raw = job(2, "all_reduce")
    print(
        f"64 MB all_reduce on 2 ranks: {ours * 1e3:.1f} ms, {ours / raw:.2f}x the time of mpi4py "
        "into a buffer that it reuses (target: at most 1.15x)"
    )
    rounds = [job(1, "training") + job(2, "training") for _ in range(ROUNDS)]
    one, two = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"a training step: {one * 1e3:.1f} ms on 1 rank and {two * 1e3:.1f} ms on 2, "
        f"{one / two:.2f}x as fast (target: at least 1.6x)"
    )


def report(workload: str) -> None:
    times = {"all_reduce": all_reduce, "training": training}[workload]()
    if dist.rank() == 0:
        print(*times)


if __name__ == "__main__":
    report(sys.argv[1]) if sys.argv[1:] else main()
