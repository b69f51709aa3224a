"""The CPU backend. Its kernel for a row is NumPy's function, or a shortcut to the same result."""

from ._kernels import multiply_into
from .shortcuts import install
from .threads import set_thread_count, thread_count

__all__ = ["install", "multiply_into", "set_thread_count", "thread_count"]
