"""Twins of `scipy.stats`.

formulas        each distribution of one variable, in its standard form
univariate      the methods that those share: location, scale, support and invalid parameters
multivariate    the distributions of vectors
samples         statistics of data
"""

from . import multivariate, samples, univariate

__all__ = ["multivariate", "samples", "univariate"]
