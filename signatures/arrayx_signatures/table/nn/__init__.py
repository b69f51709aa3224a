"""Rows of `arrayx.nn`. Importing this package declares them."""

from . import activations  # noqa: F401
