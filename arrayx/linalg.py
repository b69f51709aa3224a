"""Linear algebra, as in `numpy.linalg`.

It adds cho_solve, cholesky_inverse, expm and solve_triangular.
"""

from ._namespaces import mirror as _mirror

_mirror.mirror(globals())
