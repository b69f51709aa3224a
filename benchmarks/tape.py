"""What an eager gradient costs, in runs of its loss: `python benchmarks/tape.py [workload ...]`."""

import statistics
import sys
import timeit
import tracemalloc
from collections.abc import Callable
from typing import Any
from unittest import mock

import arrayx as np
import gradients
from workload import WORKLOADS, gradient_of

Call = Callable[[], Any]


def loss_and_gradient(name: str) -> tuple[Call, Call]:
    """A workload's loss and its gradient, on the arguments of its first call."""
    calls: list[tuple[Call, Call]] = []

    def noting(xp: Any, loss: Callable[..., Any], arguments: int = 1) -> Callable[..., Any]:
        gradient = gradient_of(xp, loss, arguments)

        def noted(*args: Any) -> Any:
            calls.append((lambda: loss(*args), lambda: gradient(*args)))
            return gradient(*args)

        return noted

    with mock.patch.object(gradients, "gradient_of", noting):
        WORKLOADS[name].setup(np)()
    return calls[0]


def best(call: Call) -> float:
    """In microseconds, with the cycle collector on, as in a real program."""
    timer = timeit.Timer(call, "import gc; gc.enable()")
    number = max(1, int(0.01 / timer.timeit(1)))
    return 1e6 * min(timer.repeat(9, number)) / number


def scalar_steps(x: Any) -> Any:
    for _ in range(5000):
        x = x * 0.999 + 0.001
    return x


def main(names: list[str]) -> None:
    ratios = []
    for name in names or [name for name, w in WORKLOADS.items() if w.group == "small_gradient"]:
        forward, backward = map(best, loss_and_gradient(name))
        ratios.append(backward / forward)
        print(f"{name:<24}{forward:10.1f} ->{backward:10.1f} us {ratios[-1]:6.1f} forward runs")
    print(f"{'geometric mean':<50}{statistics.geometric_mean(ratios):6.1f}")

    identity, chain, x = np.grad(lambda x: x), np.grad(scalar_steps), np.float64(1)
    print(f"a call of grad: {best(lambda: identity(x)):.1f} us")
    each = best(lambda: chain(x)) / 10_000
    tracemalloc.start()
    chain(x)
    peak = tracemalloc.get_traced_memory()[1]
    print(f"a scalar operation: {each:.2f} us and {peak / 10_000:.0f} bytes")


if __name__ == "__main__":
    main(sys.argv[1:])
