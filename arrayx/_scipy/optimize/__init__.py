"""`scipy.optimize`: SciPy solves, and the solution is then given its derivatives."""

from . import fits, minima, roots  # noqa: F401 - importing declares their twins
