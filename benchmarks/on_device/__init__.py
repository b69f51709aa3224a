"""Times arrayx on a device against CuPy, PyTorch and JAX. `tools/bundle/check.py` runs this.

A contestant is a library, as in "torch", or its compiled form, as in "torch.compile".
"""

import gc
import statistics
import time
from pathlib import Path

import numpy

from .libraries import LIBRARIES, Absent
from .workloads import WORKLOADS

# The slowest to compile come last, so that a run that is cut short loses least.
CONTESTANTS = ["torch", "cupy", "arrayx", "arrayx.jit", "cupy.fuse", "jax.jit", "torch.compile"]
TOLERANCES = {"float32": 2e-3, "float16": 1e-2, "bfloat16": 4e-2}
BATCHES, BATCH_SECONDS, SAMPLE_SIZE = 5, 0.02, 1000

__all__ = ["CONTESTANTS", "WORKLOADS", "Absent", "check_agreement", "prepared", "seconds_per_call"]


def prepared(contestant, name, device, is_simulated):
    """The library, a function that runs the workload, and a sample of its second result.

    Beside a simulator the workloads are tiny, and PyTorch and JAX use the CPU.
    """
    kind, _, compiler = contestant.partition(".")
    library = LIBRARIES[kind](device, bool(compiler), is_simulated)
    gc.collect()
    library.free_cache()
    run = WORKLOADS[name].setup(library)
    run()
    values = library.download(run()).ravel()
    return library, run, values[:: values.size // SAMPLE_SIZE | 1].astype(float)


def seconds_per_call(library, run):
    """The median over batches of calls, each of which ends with one wait for the device."""

    def batch(calls):
        start = time.perf_counter()
        for _ in range(calls):
            result = run()
        library.wait(result)
        return (time.perf_counter() - start) / calls

    calls = max(1, int(BATCH_SECONDS / min(batch(1), batch(1))))
    return statistics.median(batch(calls) for _ in range(BATCHES))


def check_agreement(contestant, name, sample, folder):
    """Compare with the first contestant, whose sample is kept in a folder."""
    if not numpy.isfinite(sample).all():
        raise AssertionError(f"{contestant} gives values that are not finite")
    path = Path(folder, f"{list(WORKLOADS).index(name)}.npz")
    if not path.exists():
        numpy.savez(path, sample=sample, contestant=contestant)
    with numpy.load(path) as first:
        error = numpy.linalg.norm(sample - first["sample"]) / numpy.linalg.norm(first["sample"])
        if not error <= TOLERANCES[WORKLOADS[name].dtype]:
            raise AssertionError(f"{contestant} differs from {first['contestant']} by {error:.1e}")
