"""Norms, the exponential and its action."""

from __future__ import annotations

import math
from typing import Any

import numpy
import scipy.sparse.linalg

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_signatures.core.rewriting._detours import routed

from ..twins import NoRule, twin
from .operators import as_operator
from .spectra import svds


@twin("sparse.linalg.norm", limits="A negative `ord` along one axis has no derivative.")
def _norm(x: Any, ord: Any, axis: Any) -> Any:
    value = scipy.sparse.linalg.norm(plain(x), ord, axis)
    axes = [each % x.ndim for each in numpy.ravel(range(x.ndim) if axis is None else axis)]
    if len(axes) == 2 and ord == 2:
        return svds(x, False, k=1)[0]
    x = x.tocoo().tocsr().tocoo()  # with duplicates summed
    if numpy.ndim(value) == 0 and ord in (None, "f", "fro"):
        return ax.linalg.norm(x.data)
    if len(axes) == 2:
        sums = _along(x, axes[abs(ord) != 1], ax.add, abs(x.data))
        return sums.max() if ord > 0 else sums.min()
    if x.ndim != 2 or (ord := 2 if ord is None else ord) < 0:
        raise NoRule("this ord")
    if ord in (0, numpy.inf):
        return _along(x, axes[0], ax.maximum, abs(x.data)) if ord else value
    sums = _along(x, axes[0], ax.add, abs(x.data) ** ord)
    return ax.where(sums == 0, 0, ax.where(sums == 0, 1, sums) ** (1 / ord))


@twin("sparse.linalg.expm", limits="It works on a dense copy, and the result stores every entry.")
def _expm(A: Any) -> Any:
    value = scipy.sparse.linalg.expm(plain(A))
    if not scipy.sparse.issparse(A):
        return with_slopes(value, ax.linalg.expm(ax.asarray(A)))
    return routed(type(value))(with_slopes(value.toarray(), ax.linalg.expm(A.toarray())))


def _along(x: Any, axis: int, reduction: Any, entries: Any) -> Any:
    result = ax.zeros(x.shape[1 - axis], entries.dtype, device=entries.device)
    reduction.at(result, x.row if axis else x.col, entries)
    return result


@twin(
    "sparse.linalg.expm_multiply",
    calls_back=True,
    limits="`B` must be dense. The derivative keeps about eight vectors for each unit of the norm "
    "of `A`.",
)
def _expm_multiply(A: Any, B: Any, **options: Any) -> Any:
    operator = as_operator(A)
    value = scipy.sparse.linalg.expm_multiply(operator.constant(), plain(B), **plain(options))
    options.pop("traceA", None)
    if not (operator.has_derivative() or is_differentiated((B, options))):
        return value
    if scipy.sparse.issparse(B):
        raise NoRule("a sparse B")
    times = ax.linspace(**options) if options else ax.ones(1)
    size = _norm_bound(operator.frozen())
    states = [ax.asarray(B, value.dtype)]
    for interval in ax.diff(times, prepend=0):
        states.append(_series(operator, states[-1], interval, size * abs(plain(interval))))
    series = ax.stack(states[1:]).reshape(value.shape)
    return with_slopes(value, series)


def _norm_bound(A: Any) -> float:
    return float(scipy.sparse.linalg.onenormest(A) if hasattr(A, "matvec") else abs(A).sum(0).max())


def _series(A: Any, x: Any, time: Any, size: float) -> Any:
    """`expm(time * A) @ x` in products, which give its derivatives; `size` bounds the exponent."""
    steps = max(1, math.ceil(size / 4))
    # A derivative needs as many more terms as its order.
    terms = 4 + next(n for n in range(40) if (size / steps) ** n / math.factorial(n) < 1e-15)
    for _ in range(steps):
        term = x
        for n in range(1, terms):
            term = A.dot(term) * (time / (steps * n))
            x = x + term
    return x
