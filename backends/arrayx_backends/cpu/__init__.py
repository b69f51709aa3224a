"""The CPU backend. Its kernel for every row is NumPy's own function; these are faster ways there."""

from .shortcuts import install
from .threads import set_thread_count, thread_count

__all__ = ["install", "set_thread_count", "thread_count"]
