"""Those of the primitives behind NumPy's own functions."""

from . import bits, complexes, integers, linalg, reals  # noqa: F401 - importing declares them
