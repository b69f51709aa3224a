"""The cost of a gradient by 1,000 parameters of an ODE, in plain SciPy solves.

`python benchmarks/scipy_odes.py [name ...]`. The aim is at most 10.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy
import scipy.sparse
from scipy.integrate import odeint, solve_ivp

import arrayx
from measure import timed

RNG = numpy.random.default_rng(0)
START = 1 + 0.5 * numpy.sin(numpy.linspace(0, 2 * numpy.pi, 1000, endpoint=False))
RATES = RNG.uniform(0.5, 1.5, 1000)
TIMES = numpy.linspace(0, 10, 51)
TOLERANCES = {"rtol": 1e-6, "atol": 1e-9}
BANDS = scipy.sparse.diags([1.0, 1.0, 1.0], [-1, 0, 1], (1000, 1000))


def network(t: float, y: Any, p: Any) -> Any:
    hidden = numpy.tanh(p[:500].reshape(250, 2) @ y)
    return numpy.array([y[1], -y[0]]) + p[500:].reshape(2, 250) @ hidden


def matrix(t: float, y: Any, p: Any) -> Any:
    return numpy.tanh(p.reshape(32, 32) @ y) - 0.5 * y


def rates(t: float, y: Any, p: Any) -> Any:
    return -p * y + 0.5 * numpy.roll(y, 1)


def mean_field(t: float, y: Any, p: Any) -> Any:
    return -p * y + 0.5 * y.mean()


def diffusion(t: float, y: Any, p: Any) -> Any:
    padded = numpy.concatenate([y[:1], y, y[-1:]])
    return 1000 * (padded[2:] - 2 * y + padded[:-2]) - p * y**2


# The right side, the parameters, the start, and the options of solve_ivp and of odeint.
PROBLEMS: dict[str, tuple[Any, ...]] = {
    "network": (network, 0.05 * RNG.normal(size=1000), numpy.array([1.0, 0.0]), {}, {}),
    "matrix": (matrix, 0.3 * RNG.normal(size=1024), START[::32], {}, {}),
    "rates": (rates, RATES, START, {}, {}),
    "mean_field": (mean_field, RATES, START, {}, {}),
    "diffusion": (
        diffusion,
        RATES,
        START,
        {"method": "BDF", "jac_sparsity": BANDS},
        {"ml": 1, "mu": 1},
    ),
}


def losses(name: str) -> dict[str, Callable[[Any], Any]]:
    f, _, y0, options, bands = PROBLEMS[name]

    def final(p: Any) -> Any:
        return (solve_ivp(f, (0, 10), y0, args=(p,), **options, **TOLERANCES).y[:, -1] ** 2).sum()

    def sampled(p: Any) -> Any:
        found = solve_ivp(f, (0, 10), y0, t_eval=TIMES, args=(p,), **options, **TOLERANCES)
        return (found.y**2).sum()

    def by_odeint(p: Any) -> Any:
        return (odeint(f, y0, TIMES, (p,), tfirst=True, **bands) ** 2).sum()

    return {"solve_ivp": final, "with t_eval": sampled, "odeint": by_odeint}


def best(function: Callable[[Any], Any], p: Any) -> float:
    return min(timed(lambda: function(p))[0] for _ in range(4))


def main(*names: str) -> None:
    for name in names or PROBLEMS:
        for form, loss in losses(name).items():
            solve, gradient = (best(f, PROBLEMS[name][1]) for f in (loss, arrayx.grad(loss)))
            print(
                f"{name:11}{form:12}{1e3 * solve:8.1f} ms to solve{1e3 * gradient:8.1f} ms for "
                f"the gradient{gradient / solve:7.1f} solves"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
