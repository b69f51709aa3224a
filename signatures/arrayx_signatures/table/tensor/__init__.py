"""Rows that PyTorch or SciPy has and NumPy lacks. Importing this package declares them."""

from . import boxes, distances, factors, ranking, scattering, spectra  # noqa: F401
