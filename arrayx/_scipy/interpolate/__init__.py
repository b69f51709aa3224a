"""Twins of `scipy.interpolate`.

SciPy makes each interpolant from the values, which checks the arguments. Its stand-in has the
same coefficients as tracked arrays, and evaluates them in rows.
"""

from . import grids, piecewise, splines  # noqa: F401 - importing declares them
