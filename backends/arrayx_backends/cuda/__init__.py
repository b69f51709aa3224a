"""NVIDIA GPUs, through CuPy. Importing this package does not import CuPy."""

from __future__ import annotations

import importlib.util

from numpy.lib import NumpyVersion

from arrayx_signatures.core.backend import Backend

INSTALL = "install arrayx[cuda12] or arrayx[cuda13]"


def load() -> Backend:
    if importlib.util.find_spec("cupy") is None:
        raise ImportError(f"CuPy is not installed; {INSTALL}")
    import cupy

    # Earlier ones have the wrong sign of NaN, and overflow the offsets of large strided views.
    if NumpyVersion(cupy.__version__) < "14.2.0":
        raise ImportError(f"CuPy 14.2 or later is needed, but this is {cupy.__version__}")
    if not cupy.cuda.runtime.getDeviceCount():
        raise RuntimeError("no GPU is visible")
    try:
        cupy.cuda.nvrtc.getVersion()
    except (ImportError, OSError, RuntimeError) as error:
        raise ImportError(f"CuPy cannot load NVRTC, its compiler ({error}); {INSTALL}") from error
    from .backend import CudaBackend

    return CudaBackend()
