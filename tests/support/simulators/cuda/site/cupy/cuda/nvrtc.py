"""The compiler."""

from cupy._api import exports as _exports

__getattr__, __dir__ = _exports(__name__)
