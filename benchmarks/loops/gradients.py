"""Gradients of the loop workloads. The loss is a sum of the result with seeded weights.

These are left out:

- `sequence_alignment`, `crc32`, `xorshift_weights` and `ising_model` have no float input;
- `viterbi`, `mandelbrot` and `spiking_neurons` give integers; and
- `newton_fractal` gives the root that each point reaches, whose derivative is zero.
"""

import functools
import importlib
import inspect
import types
from collections.abc import Callable
from typing import Any

import numpy

from loops import filters, find_port, linear, scalars, simulations, stencils
from workload import WORKLOADS, Namespace, Run, Setup, Workload, library_of, normal

# For each workload, the variables that it is differentiated by.
INPUTS = {
    filters.rolling_zscore: ["prices"],
    filters.template_match: ["image", "template"],
    filters.extended_kalman: ["readings"],
    filters.rls_filter: ["signal", "desired"],
    linear.cholesky: ["matrix"],
    linear.lu_pivoting: ["matrix"],
    linear.crank_nicolson: ["start"],
    linear.sor_poisson: ["source"],
    linear.pagerank: ["data"],
    linear.sparse_gauss_seidel: ["data", "diagonal", "b"],
    scalars.garch_likelihood: ["returns"],
    scalars.kepler_orbit: ["mean_anomalies"],
    scalars.knapsack: ["values"],
    simulations.lennard_jones: ["lattice", "kicks"],
    stencils.burgers_1d: ["start"],
    stencils.shallow_water_1d: ["depth"],
    stencils.cavity_flow: ["rest"],
    stencils.fdtd_2d: ["start", "drive"],
    stencils.heat_3d: ["start"],
    stencils.acoustic_3d: ["start", "courant2"],
}


def _rebound(run: Any, **values: Any) -> Any:
    """Calls `run` with other values for some of the variables that it closes over."""
    cells = tuple(
        types.CellType(values[name]) if name in values else cell
        for name, cell in zip(run.__code__.co_freevars, run.__closure__, strict=True)
    )
    return types.FunctionType(run.__code__, run.__globals__, closure=cells)()


def _ported(setup: Setup, variables: Any) -> Callable[..., Any]:
    reversible = importlib.import_module("loops.jax_ports.reversible")
    port = getattr(reversible, setup.__name__, None) or find_port("jax", setup)
    return functools.partial(port, **{k: variables[k] for k in inspect.signature(port).parameters})


def gradient(setup: Setup, xp: Namespace, jit: Callable[[Any], Any]) -> Run:
    """The timed function, which gives a tuple with the gradient for each of `INPUTS[setup]`."""
    library, names = importlib.import_module(library_of(xp)), INPUTS[setup]
    is_jax = library.__name__ == "jax"
    run = setup(numpy if is_jax else xp)
    variables = inspect.getclosurevars(run).nonlocals
    program = _ported(setup, variables) if is_jax else functools.partial(_rebound, run)

    # The weights are an argument, or XLA would fold the whole gradient of a linear program.
    def loss(inputs: tuple[Any, ...], weights: Any) -> Any:
        return xp.sum(weights * program(**dict(zip(names, inputs, strict=True))))

    inputs = tuple(xp.asarray(variables[name]) for name in names)
    weights = normal(xp, *numpy.shape(setup(numpy)()), seed=7)
    return functools.partial(jit(library.grad(loss)), inputs, weights)


for _setup in INPUTS:
    _forward = WORKLOADS[_setup.__name__]
    _name, _gradient = f"{_forward.name}_gradient", functools.partial(gradient, _setup)
    WORKLOADS[_name] = Workload(_name, "loop_gradient", _gradient, _forward.rtol, _forward)
