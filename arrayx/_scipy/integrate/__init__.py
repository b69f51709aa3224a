"""Twins of `scipy.integrate`."""

from . import odes, quadrature, samples  # noqa: F401 - importing declares them
