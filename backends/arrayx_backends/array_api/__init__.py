"""Devices of any library that follows the array API standard, and whose arrays are mutable."""

from .backend import ArrayAPIBackend

__all__ = ["ArrayAPIBackend"]
