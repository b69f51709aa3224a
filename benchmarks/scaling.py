"""How the time and the memory of a gradient grow: `python benchmarks/scaling.py`."""

import gc
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

import arrayx as np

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
    main()
