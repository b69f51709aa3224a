"""Times one workload with one library, and saves the figures. `run.py` starts this."""

import importlib
import os
import resource
import sys
import time
from pathlib import Path
from typing import Any


def load(library: str) -> Any:
    if library == "jax":
        importlib.import_module("jax").config.update("jax_enable_x64", True)
    if library == "arrayx_cuda":
        os.environ["ARRAYX_DEVICE"], library = "cuda", "arrayx"
    modules = {"autograd": "autograd.numpy", "jax": "jax.numpy", "torch": "array_api_compat.torch"}
    return importlib.import_module(modules.get(library, library))


def finished(result: Any) -> Any:
    if "cupy" in sys.modules:
        sys.modules["cupy"].cuda.Device().synchronize()
    return result.block_until_ready() if hasattr(result, "block_until_ready") else result


def peak_memory() -> int:
    # On Linux, getrusage starts from the peak of the parent process.
    if sys.platform == "linux":
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main(library: str, name: str, seconds: str, report: str) -> None:
    namespace = load(library)  # before NumPy, as a program that uses the library would
    import numpy

    from suite import WORKLOADS

    run = WORKLOADS[name].setup(namespace)
    finished(run())
    times: list[float] = []
    while len(times) < 5 or sum(times) < float(seconds):
        result = None
        start = time.perf_counter()
        result = finished(run())
        times.append(time.perf_counter() - start)
    values = result.get() if library == "cupy" else numpy.asarray(result)
    numpy.savez(report, times=times, peak=peak_memory(), result=values)


if __name__ == "__main__":
    main(*sys.argv[1:])
