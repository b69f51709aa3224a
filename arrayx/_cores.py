"""Keeping a rank's threads to its share of a host."""

from __future__ import annotations

import importlib
import os
import warnings

from arrayx_backends import cpu

_BLAS_SETTINGS = "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


def limit_threads(count: int) -> None:
    """Limit arrayx's pool and BLAS's, except where the environment has already chosen."""
    if os.environ.get("OMP_NUM_THREADS"):
        return
    if not os.environ.get("ARRAYX_NUM_THREADS"):
        cpu.set_thread_count(min(count, cpu.threads.default_thread_count()))
    if any(map(os.environ.get, _BLAS_SETTINGS)):
        return
    os.environ.update(dict.fromkeys(_BLAS_SETTINGS, str(count)))  # SciPy's may load later
    try:
        importlib.import_module("threadpoolctl").threadpool_limits(count, "blas")
    except ImportError:
        problem = "each rank's BLAS uses every core; pip install threadpoolctl to share them"
        warnings.warn(problem, RuntimeWarning, stacklevel=2)
