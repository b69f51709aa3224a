"""Derivatives of the functions of `scipy.special` that have no row. SciPy computes their values."""

from . import bessel, distributions, elementary, elliptic, hypergeometric, integrals  # noqa: F401
