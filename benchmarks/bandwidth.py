"""Memory-bound kernels under `jit`, as a share of a copy's bandwidth; and their peak memory."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import arrayx as np
from measure import peak_memory

LENGTH = 1 << 24


def stencil(u: Any, out: Any) -> None:
    out[1:-1] = u[1:-1] + 0.2 * (u[2:] - 2 * u[1:-1] + u[:-2])


def update(x: Any, y: Any) -> None:
    x += 1e-3 * y


def chain(x: Any, y: Any) -> Any:
    return np.tanh(x * 2) * np.exp(-y) + np.sqrt(x * x + y * y) / (1 + abs(x - y))


# Each with the arrays that it has to read or write in all.
KERNELS: dict[str, tuple[Callable[..., Any], int]] = {
    "a + 3 * b": (lambda x, y: x + 3 * y, 3),
    "a += h * b": (update, 3),
    "sum((a - b)**2)": (lambda x, y: np.sum((x - y) ** 2), 2),
    "stencil": (stencil, 2),
}


def seconds(function: Callable[..., Any], *args: Any) -> float:
    times = []
    for _ in range(25):
        start = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - start)
    return statistics.median(times[5:])


def report_peak(how: str) -> None:
    function = np.jit(chain) if how == "jit" else chain
    for _ in range(100):
        function(np.ones(1 << 17), np.ones(1 << 17))  # compiles, before the baseline is taken
    before, arrays = peak_memory(), (np.ones(LENGTH), np.ones(LENGTH))
    for _ in range(5):
        function(*arrays)
    ratio = 1024 * (peak_memory() - before) / (3 * arrays[0].nbytes)
    print(f"peak memory of a long chain, {how}: {ratio:.2f}x its inputs and output")


def main() -> None:
    x, y = np.ones(LENGTH), np.ones(LENGTH)
    copy = 2 * x.nbytes / seconds(np.copyto, y, x)
    print(f"copy: {copy / 1e9:.1f} GB/s")
    for name, (function, arrays) in KERNELS.items():
        print(
            f"{name}: {arrays * x.nbytes / seconds(np.jit(function), x, y) / copy:.0%}", flush=True
        )
    for how in ("eager", "jit"):
        subprocess.run([sys.executable, __file__, how], check=True)


if __name__ == "__main__":
    report_peak(sys.argv[1]) if sys.argv[1:] else main()
