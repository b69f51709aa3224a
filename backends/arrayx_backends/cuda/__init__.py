"""NVIDIA GPUs, through CuPy. Importing this package does not import CuPy."""

from __future__ import annotations

import importlib.util

from arrayx_signatures.core.backend import Backend


def load() -> Backend:
    if importlib.util.find_spec("cupy") is None:
        raise ImportError("CuPy is not installed; install arrayx[cuda12] or arrayx[cuda13]")
    from .backend import CudaBackend

    return CudaBackend()
