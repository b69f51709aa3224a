"""SciPy's linear algebra."""

from cupy._api import exports as _exports

from cupyx import _linalg  # noqa: F401

__getattr__, __dir__ = _exports(__name__)
