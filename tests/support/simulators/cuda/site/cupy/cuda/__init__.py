"""Devices, streams and memory."""

from cupy._api import exports as _exports
from cupy.cuda import cublas, driver, memory, nvrtc, runtime  # noqa: F401

__getattr__, __dir__ = _exports(__name__)
