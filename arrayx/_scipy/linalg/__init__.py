"""Twins of `scipy.linalg`.

operands    what the others share: dtypes, triangles and batches
solves      dense systems, inverses, determinants and norms
structured  banded, Toeplitz and circulant systems
factors     factorisations, and bases of subspaces
eigen       eigenvalues and eigenvectors
functions   functions of a matrix, and matrix equations
builders    special matrices
"""

from . import builders, eigen, factors, functions, solves, structured

__all__ = ["builders", "eigen", "factors", "functions", "solves", "structured"]
