"""Times one workload with one library, and saves the figures. `run.py` starts this.

A library's name may have the suffix "_jit", which compiles the workload.
"""

import functools
import importlib
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODULES = {
    "autograd": "autograd.numpy",
    "jax": "jax.numpy",
    "numba": "numpy",
    "torch": "array_api_compat.torch",
}
WARM_UP_SECONDS = 0.5


def load(library: str) -> Any:
    if library == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)
    return importlib.import_module(MODULES.get(library, library))


def jitted_by_jax(run: Callable[[], Any]) -> Callable[[], Any]:
    """`jax.jit(run)`, with the arrays that it closes over as arguments, or XLA would fold them."""
    import jax

    @functools.cache
    def compiled() -> Any:
        traced = jax.make_jaxpr(run)()
        function = jax.jit(lambda inputs: jax.core.eval_jaxpr(traced.jaxpr, inputs)[0])
        return functools.partial(function, list(map(jax.device_put, traced.consts)))

    return lambda: compiled()()


def prepare(contestant: str, name: str) -> Callable[[], Any]:
    library, _, suffix = contestant.partition("_")
    namespace = load(library)  # before NumPy, as a program that uses the library would
    from suite import WORKLOADS

    workload = WORKLOADS[name]
    if workload.group == "loops" and library in ("numba", "jax"):
        return importlib.import_module("loops").port(library, name)
    if library == "numba":
        return getattr(importlib.import_module("numba_loops"), name)()
    if workload.group in ("steps", "loop_gradient"):
        jit = importlib.import_module(library).jit if suffix == "jit" else lambda step: step
        return workload.setup(namespace, jit)
    run = workload.setup(namespace)
    if suffix != "jit":
        return run
    return jitted_by_jax(run) if library == "jax" else namespace.jit(run)


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = run()
    for part in result if isinstance(result, tuple) else [result]:
        if hasattr(part, "block_until_ready"):
            part.block_until_ready()
    return time.perf_counter() - start, result


def peak_memory() -> int:
    # On Linux, getrusage starts from the peak of the parent process.
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(contestant: str, name: str, seconds: str, report: str) -> None:
    run = prepare(contestant, name)
    import numpy

    # A workload of steps times one step as its first call, not the whole loop.
    first, warming = timed(getattr(run, "first", run))[0], 0.0
    while warming < min(WARM_UP_SECONDS, float(seconds)):
        warming += timed(run)[0]
    times: list[float] = []
    while len(times) < 5 or sum(times) < float(seconds):
        result = None
        elapsed, result = timed(run)
        times.append(elapsed)
    if isinstance(result, tuple):
        result = numpy.concatenate([numpy.asarray(part).ravel() for part in result])
    numpy.savez(report, times=times, first=first, peak=peak_memory(), result=numpy.asarray(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
