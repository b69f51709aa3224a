"""Gives NumPy an OpenBLAS whose idle threads soon sleep.

By default they spin for a long time after each product, on the cores that our threads need.
"""

import os
import sys

_SETTING = "OPENBLAS_THREAD_TIMEOUT"  # the log2 of a number of cycles
_EXTENSION = "numpy._core._multiarray_umath"  # which links to it


def _restart_threads() -> None:
    """Stop OpenBLAS's threads, as a fork does. Its next call starts them with the setting."""
    import ctypes

    try:
        library = ctypes.PyDLL(sys.modules[_EXTENSION].__file__)  # which keeps the GIL
        read_settings, stop = library.openblas_read_env, library.blas_thread_shutdown_
    except (OSError, AttributeError):
        return  # it is another BLAS, or hides these
    read_settings()
    if len(sys._current_frames()) == 1:  # or another thread may be in a product
        stop()


if _SETTING not in os.environ:
    os.environ[_SETTING] = "12"
    try:
        if _EXTENSION in sys.modules:
            _restart_threads()
        import numpy  # noqa: F401
    finally:
        del os.environ[_SETTING]
