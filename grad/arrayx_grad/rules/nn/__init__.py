"""Derivatives of the rows in `arrayx.nn` that have kernels of their own."""
