"""How the time and the memory of a gradient grow: `python benchmarks/scaling.py`.

`python benchmarks/scaling.py limited [program ...]` measures long runs under a memory limit.
"""

import gc
import multiprocessing
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy

import arrayx as np
from measure import peak_memory

Run = Callable[[], Any]


def long_tape(steps: int) -> Run:
    def loss(x: Any) -> Any:
        for _ in range(steps):
            x[1:] += 0.001 * np.sin(x[:-1])
        return x.sum()

    return lambda: np.grad(loss)(np.ones(10))


def element_writes(length: int) -> Run:
    """The same 20,000 reads and writes, however long the array is."""

    def loss(x: Any) -> Any:
        for i in range(1, 20_001):
            x[i] = x[i - 1] * x[i]
        return x[20_000]

    return lambda: np.grad(loss)(np.ones(length))


def deep_chain(wrap: Callable[[Any], Any]) -> Run:
    @wrap
    def block(x: Any) -> Any:
        for _ in range(20):
            x = np.sin(x)
        return x

    def loss(x: Any) -> Any:
        for _ in range(20):
            x = block(x)
        return x.sum()

    return lambda: np.grad(loss)(np.ones(10_000))


def measure(run: Run) -> tuple[float, float]:
    """The best time in milliseconds, and the peak in megabytes."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return 1e3 * min(times), peak / 1e6


GRID, LONG, SHORT, LIMIT = (500, 500), 2000, 50, 10**9


def reaction(u: Any, steps: int) -> Any:
    """Allen-Cahn's equation, stepped in the argument's own memory."""
    for _ in range(steps):
        inner = u[1:-1, 1:-1]
        laplacian = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * inner
        u[1:-1, 1:-1] += 0.001 * (laplacian + inner - inner * inner * inner)
    return np.sum(u**2)


def noisy(u: Any, steps: int) -> Any:
    """Rebinding, with a mask and fresh noise at each step."""
    rng = np.random.default_rng(0)
    for _ in range(steps):
        u = u + 0.001 * np.where(u > 0, np.tanh(np.roll(u, 1, 0)), -u) + 0.01 * rng.random(u.shape)
    return np.sum(u**2)


PROGRAMS = {
    "reaction": (reaction, np.array),
    "reaction_in_numpys_memory": (reaction, numpy.array),
    "noisy": (noisy, np.array),
}


def one_gradient(name: str, jit: bool, steps: int, limit: int | None) -> tuple[float, float]:
    """Milliseconds for each step, and the process's peak in megabytes. A long run is timed once."""
    loss, array = PROGRAMS[name]
    gradient = np.grad(loss, memory_limit=limit)
    gradient = np.jit(gradient) if jit else gradient
    start, times = numpy.random.default_rng(0).uniform(-1, 1, GRID), []
    for _ in range(1 if steps == LONG else 6):
        argument, began = array(start), time.perf_counter()
        gradient(argument, steps)
        times.append(time.perf_counter() - began)
    return 1e3 * min(times) / steps, peak_memory() * 1024 / 1e6


def limited(names: list[str]) -> None:
    print(f"{SHORT} steps with no limit, then {LONG} with memory_limit={LIMIT}")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in names or PROGRAMS:
            for jit in (False, True):
                time1, peak1 = pool.apply(one_gradient, (name, jit, SHORT, None))
                time2, peak2 = pool.apply(one_gradient, (name, jit, LONG, LIMIT))
                print(
                    f"{name + ', jit' * jit:<32}{time1:7.2f} ->{time2:7.2f} ms a step "
                    f"({time2 / time1:.2f}x){peak1:7.0f} ->{peak2:5.0f} MB of real memory"
                )


def main() -> None:
    gc.disable()  # the figures must hold without it
    comparisons = {
        "tape of 10,000 steps, then 100,000": (long_tape(10_000), long_tape(100_000)),
        "array of 30,000 elements, then 300,000": (element_writes(30_000), element_writes(300_000)),
        "400 layers, then with checkpoints": (deep_chain(lambda f: f), deep_chain(np.checkpoint)),
    }
    for title, runs in comparisons.items():
        (time1, peak1), (time2, peak2) = map(measure, runs)
        print(
            f"{title:<42}{time1:7.1f} ->{time2:7.1f} ms ({time2 / time1:.2f}x)"
            f"{peak1:9.1f} ->{peak2:7.1f} MB ({peak2 / peak1:.2f}x)"
        )


if __name__ == "__main__":
    limited(sys.argv[2:]) if sys.argv[1:2] == ["limited"] else main()
