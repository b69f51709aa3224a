"""Programs whose time goes into Python loops, and their ports to Numba and JAX.

A port has its workload's name, algorithm and result, but may fuse, reorder and vectorise. Its
parameters are named after variables that the workload's `run` closes over, so all share inputs.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy

from loops import filters, linear, scalars, simulations, stencils
from workload import WORKLOADS, Run, Setup

TOPICS = [filters, linear, scalars, simulations, stencils]


def find_port(library: str, setup: Setup) -> Callable[..., Any]:
    topic = setup.__module__.rpartition(".")[2]
    return getattr(importlib.import_module(f"loops.{library}_ports.{topic}"), setup.__name__)


def port(library: str, name: str) -> Run:
    """The workload as `library` runs it, with its inputs as arguments so that none is folded."""
    setup = WORKLOADS[name].setup
    function = find_port(library, setup)
    variables = inspect.getclosurevars(setup(numpy)).nonlocals
    inputs = [variables[parameter] for parameter in inspect.signature(function).parameters]
    if library == "jax":
        put = importlib.import_module("jax").device_put
        inputs = [put(value) if isinstance(value, numpy.ndarray) else value for value in inputs]
    return functools.partial(function, *inputs)
