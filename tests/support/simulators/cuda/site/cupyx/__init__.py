"""CuPy's extensions to NumPy."""

from cupy._api import exports as _exports

from cupyx import scipy  # noqa: F401

__getattr__, __dir__ = _exports(__name__)
