"""The CPU backend. Its function for a row is NumPy's or its own, often behind a shortcut."""

from ._kernels import multiply_into
from .backend import CpuBackend, load
from .threads import set_thread_count, thread_count

__all__ = ["CpuBackend", "load", "multiply_into", "set_thread_count", "thread_count"]
