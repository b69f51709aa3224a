"""Checks a device against NumPy: every row, its gradient, and the array API standard."""

from .report import run, select_rows

__all__ = ["run", "select_rows"]
