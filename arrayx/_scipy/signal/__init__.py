"""Twins of `scipy.signal`."""

from . import convolution, design, filtering, spectra

__all__ = ["convolution", "design", "filtering", "spectra"]
