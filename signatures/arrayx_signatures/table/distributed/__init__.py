"""Rows of `arrayx.distributed`. Importing this package declares them."""

from . import collectives, experts, layers, messages  # noqa: F401
