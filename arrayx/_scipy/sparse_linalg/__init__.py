"""Twins of `scipy.sparse.linalg`.

operators   any matrix or `LinearOperator`, as a product that keeps a derivative
direct      solves by factorisation
iterative   Krylov solvers
spectra     eigenvalues and singular values
functions   norms, and the action of the exponential
"""

from . import direct, functions, iterative, operators, spectra

__all__ = ["direct", "functions", "iterative", "operators", "spectra"]
