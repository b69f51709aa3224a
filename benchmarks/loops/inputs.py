"""Inputs that are the same for every library, in memory that it allocated."""

from typing import Any

import numpy

from workload import Namespace


def integers(xp: Namespace, low: int, high: int, size: Any, seed: int = 0) -> Any:
    return xp.asarray(numpy.random.default_rng(seed).integers(low, high, size), copy=True)


def uniform(xp: Namespace, low: float, high: float, size: Any, seed: int = 0) -> Any:
    return xp.asarray(numpy.random.default_rng(seed).uniform(low, high, size), copy=True)


def sparse_rows(xp: Namespace, n: int, longest: int) -> tuple[Any, ...]:
    """A CSR matrix with ragged rows, no diagonal, and positive columns that sum to one."""
    rng = numpy.random.default_rng(0)
    lengths = rng.integers(2, longest + 1, n)
    rows = [(i + 1 + rng.choice(n - 1, k, replace=False)) % n for i, k in enumerate(lengths)]
    indices = numpy.concatenate([numpy.sort(row) for row in rows])
    data = rng.uniform(0.5, 1.5, len(indices))
    data /= numpy.bincount(indices, data)[indices]
    indptr = numpy.concatenate([[0], numpy.cumsum(lengths)])
    return tuple(xp.asarray(part, copy=True) for part in (indptr, indices, data))
