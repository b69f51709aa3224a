"""Twins of `scipy.ndimage`."""

from . import filters, interpolation

__all__ = ["filters", "interpolation"]
