"""Derivatives of the rows in `arrayx.nn` that have kernels of their own."""

from . import attention, windows  # noqa: F401
