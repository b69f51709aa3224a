"""Derivatives of the rows in `arrayx.nn` that have kernels of their own."""

from . import attention, layers, windows  # noqa: F401
