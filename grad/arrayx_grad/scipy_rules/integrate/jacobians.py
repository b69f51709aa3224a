"""The Jacobians of an ODE's right side by its state, at every node, in few backward passes.

One pass gives one row at all the nodes. Rows that share no column can share a pass: they have one
*color*. To learn which do, we guess that all rows repeat a few of them, as in a stencil, check the
outcome in a random direction, and mend the guess where that fails.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy
import scipy.sparse

from arrayx_signatures.core._native import as_constants

from ...reverse import vjp
from ..constants import plain
from .steps import STAGES, Apply

_SMALL = 48
"""The largest state whose Jacobian is taken to be dense without looking."""
_LARGEST_DENSE = 200
"""A larger dense Jacobian is never formed, but only applied."""
_MOST_FILL = 1 / 8
"""The largest share of its entries that a sparse one has."""
_MOST_GUESSES = 6
"""After so many, the pattern is taken to have no structure, and is found row by row."""
_FEW_COLUMNS = 16
"""So few wrong ones are a boundary's, and not a diagonal that is missing."""
_ROUNDING = 1e-10

Pullback = Callable[[Any], Any]


class Jacobians:
    """Gives those of `slopes(times, states)`, for each step in a form that `Step` takes."""

    def __init__(self, slopes: Callable[[Any, Any], Any], size: int) -> None:
        self.slopes, self.size = slopes, size
        self.pattern: Any = None
        self.is_dense = size <= _SMALL

    def __call__(self, times: Any, states: Any) -> Any:
        n, pull = self.size, None
        if not self.is_dense:
            pull = self._pullback(times, states)
            if (entries := self._sparse_entries(pull, times, states)) is not None:
                return self._block_diagonals(entries)
            self.is_dense = True
        if n > _LARGEST_DENSE:
            return [*map(self._as_map, times.reshape(-1, STAGES), states.reshape(-1, STAGES, n))]
        rows = map(pull or self._pullback(times, states), numpy.eye(n))
        return numpy.stack([*rows], 1).reshape(-1, STAGES, n, n)

    def _sparse_entries(self, pull: Pullback, times: Any, states: Any) -> Any:
        """Those in the pattern, at each node. It grows until it has all, or is dense: then None."""
        if self.pattern is None:
            self._learn(times[-1:], states[-1:])
        while self._is_sparse():
            entries, is_wrong = self._colored(pull)
            worst, before = [is_wrong.sum(1).argmax()], self.pattern.nnz
            if is_wrong.any():
                self._learn(times[worst], states[worst])
            if self._is_sparse() and self.pattern.nnz == before:  # any difference was rounding
                return entries
        return None

    def _is_sparse(self) -> bool:
        return self.pattern is not None and self.pattern.nnz <= _MOST_FILL * self.size**2

    def _colored(self, pull: Pullback) -> tuple[Any, Any]:
        """At each node: the entries, and for each column whether it has some that are missing."""
        rows, columns = self.pattern.nonzero()
        colors = _colors(rows, columns, self.size)
        direction = numpy.random.default_rng(0).uniform(1, 2, self.size)
        error = pull(direction)
        entries, bound = numpy.empty((len(error), len(rows))), numpy.zeros_like(error)
        for color in range(colors.max() + 1):
            # A column has at most one entry of each color, if the pattern is right.
            sums, (chosen,) = pull(colors == color), numpy.nonzero(colors[rows] == color)
            entries[:, chosen] = sums.take(columns[chosen], 1)
            sums *= numpy.bincount(columns[chosen], direction[rows[chosen]], self.size)
            error -= sums
            bound += numpy.abs(sums, out=sums)
        return entries, abs(error) > _ROUNDING * bound

    def _learn(self, time: Any, state: Any) -> None:
        """Add the entries at one node to the pattern. A pass costs little there."""
        n, every = self.size, numpy.arange(self.size)
        pull, apply = (
            self._pullback(time, state),
            functools.cache(lambda: self._as_map(time, state)),
        )
        if self.pattern is None:
            found = [pull(every == row)[0].nonzero()[0] - row for row in (n // 3, 2 * n // 3 + 1)]
            self._add_diagonals(numpy.concatenate([[0], *found]))
        for _ in range(_MOST_GUESSES):
            if not self._is_sparse() or not len(wrong := self._colored(pull)[1].nonzero()[1]):
                return
            is_boundary = len(wrong) <= _FEW_COLUMNS
            for column in wrong if is_boundary else [wrong[len(wrong) // 2]]:
                rows = apply()(1.0 * (every == column)[None], False).nonzero()[1]
                if is_boundary:
                    self._add(rows, numpy.full_like(rows, column))
                else:
                    self._add_diagonals(column - rows)
        found = [pull(every == row)[0].nonzero()[0] for row in every]
        self._add(every.repeat([*map(len, found)]), numpy.concatenate(found))

    def _add_diagonals(self, offsets: Any) -> None:
        """Cyclic ones. So many that the Jacobian is dense leave no pattern."""
        n, offsets = self.size, numpy.unique(offsets % self.size)
        if len(offsets) > _MOST_FILL * n:
            self.pattern = None
        else:
            rows = numpy.arange(n).repeat(len(offsets))
            self._add(rows, (rows + numpy.tile(offsets, n)) % n)

    def _add(self, rows: Any, columns: Any) -> None:
        new = scipy.sparse.csr_array(
            (numpy.ones(len(rows), bool), (rows, columns)), (self.size,) * 2
        )
        self.pattern = new if self.pattern is None else self.pattern + new

    def _block_diagonals(self, entries: Any) -> list[Any]:
        """For each step, one matrix with a block for each of its nodes."""
        n, pattern, stage = self.size, self.pattern, numpy.arange(STAGES)[:, None]
        indices = (pattern.indices + n * stage).ravel().astype(numpy.int32)
        starts = numpy.append(0, pattern.indptr[1:] + pattern.nnz * stage).astype(numpy.int32)
        return [
            scipy.sparse.csr_array((data, indices, starts), (STAGES * n,) * 2)
            for data in entries.reshape(len(entries) // STAGES, -1)
        ]

    def _pullback(self, times: Any, states: Any) -> Pullback:
        pull = vjp(functools.partial(self.slopes, times), states)[1]
        return lambda seed: plain(pull(numpy.broadcast_to(1.0 * seed, states.shape))[0])

    def _as_map(self, times: Any, states: Any) -> Apply:
        pull = vjp(functools.partial(self.slopes, times), states)[1]
        push = vjp(lambda seed: pull(seed)[0], states)[1]
        return lambda u, transposed: plain(as_constants(pull if transposed else push, u)[0])


def _colors(rows: Any, columns: Any, n: int) -> Any:
    """A color for each row, such that no column has two entries of one color."""
    every, period = numpy.arange(n), int(numpy.bincount(columns).max())
    while True:
        # The last rows get colors of their own, as they may wrap around to meet the first.
        colors = numpy.where(every < n - n % period, every % period, every % period + period)
        keys = numpy.sort(colors[rows] * n + columns)
        if numpy.diff(keys).all():
            return colors
        period = min(period + 1 + period // 16, n)
