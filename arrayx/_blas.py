"""Loads NumPy with an OpenBLAS whose idle threads soon sleep.

By default they spin for a long time after each product, on the cores that our threads need.
"""

import os

_SETTING = "OPENBLAS_THREAD_TIMEOUT"  # the log2 of a number of cycles

if _SETTING not in os.environ:
    os.environ[_SETTING] = "12"
    try:
        import numpy  # noqa: F401
    finally:
        del os.environ[_SETTING]
