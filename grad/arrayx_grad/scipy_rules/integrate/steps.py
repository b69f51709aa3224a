"""The linear equation `u' = J(t) u + r(t)` on a mesh, by Radau collocation, and its transpose.

In a step of length `h`, the values `U` at the nodes satisfy `U - h A J U = start + b`, where `b`
is `h A r`. The last node is the step's end. The method is L-stable, so stiffness does no harm.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy
import scipy.linalg.lapack
import scipy.sparse
import scipy.sparse.linalg
import scipy.special
from numpy.polynomial import legendre

from arrayx_signatures.core._native import innermost_level
from arrayx_signatures.core.rows import ax

from ...custom_calls import Axes, Call, Leaves, Linearised
from ..constants import plain

STAGES = 6
NODES = numpy.append((scipy.special.roots_jacobi(STAGES - 1, 1, 0)[0] + 1) / 2, 1)
A = legendre.legval(2 * NODES - 1, legendre.legint(numpy.eye(STAGES), lbnd=-1, scl=0.5)).T
A = A @ numpy.linalg.inv(legendre.legvander(2 * NODES - 1, STAGES - 1))
"""Row `i` integrates the polynomial through the nodes, from 0 to node `i`."""

_LARGEST_DIRECT = 16
"""Up to this size of state, factorising a step is quicker than summing a series."""
_LARGEST_KEPT = 96
"""The dense factors of a larger one would take too much memory, if kept for every step."""
_WIDEST_BAND = 8 * STAGES
_MOST_TERMS, _MOST_GROWTH = 40, 100
"""A series is given up after so many terms, or at one so much larger than the first."""

Apply = Callable[[Any, bool], Any]
"""A linear map of the values at one step's nodes, or with True its transpose."""


class Step:
    """Solves the equation of one step, given its Jacobians as an array, a matrix or a map."""

    def __init__(self, h: float, jacobians: Any, tolerance: float) -> None:
        self.weights, self.jacobians, self.tolerance = h * A, jacobians, tolerance
        self.iterates = callable(jacobians) or jacobians.shape[-1] > _LARGEST_DIRECT

    def solve(self, b: Any, transposed: bool) -> Any:
        """`U` from `start + b`. Both have a row for each node."""
        if self.iterates and (found := self._iterate(b, transposed)) is not None:
            return found
        self.iterates = False
        found = self._inverse(b, transposed)
        if isinstance(self.jacobians, numpy.ndarray) and b.shape[1] > _LARGEST_KEPT:
            del self._inverse
        return found

    @functools.cached_property
    def _transposed(self) -> Any:
        return self.jacobians.T if self.jacobians.ndim == 2 else self.jacobians.mT

    def _integral(self, u: Any, transposed: bool) -> Any:
        """`h A J u`."""
        u = self.weights.T @ u if transposed else u
        if callable(self.jacobians):
            u = self.jacobians(u, transposed)
        else:
            matrix = self._transposed if transposed else self.jacobians
            u = (matrix @ (u.ravel() if matrix.ndim == 2 else u[..., None])).reshape(u.shape)
        return u if transposed else self.weights @ u

    def _iterate(self, b: Any, transposed: bool) -> Any:
        """The Neumann series, which is cheaper than factorising unless the step is stiff."""
        total, term, first = b.copy(), b, numpy.vdot(b, b)
        for _ in range(_MOST_TERMS):
            total += (term := self._integral(term, transposed))
            size = numpy.vdot(term, term)
            if size <= self.tolerance**2 * first:
                return total
            if not size < _MOST_GROWTH**2 * first:
                break
        return None

    @functools.cached_property
    def _inverse(self) -> Apply:
        if callable(self.jacobians):
            return self._by_gmres
        if self.jacobians.ndim == 3:
            size = STAGES * self.jacobians.shape[-1]
            blocks = self.weights[:, None, :, None] * self.jacobians.transpose(1, 0, 2)
            lu = scipy.linalg.lapack.dgetrf(numpy.eye(size) - blocks.reshape(size, size))[:2]
            solve = scipy.linalg.lapack.dgetrs
            return lambda b, transposed: solve(*lu, b.ravel(), transposed)[0].reshape(b.shape)
        return _sparse_inverse(self.weights, self.jacobians.tocoo())

    def _by_gmres(self, b: Any, transposed: bool) -> Any:
        def times(u: Any) -> Any:
            return u - self._integral(u.reshape(b.shape), transposed).ravel()

        operator = scipy.sparse.linalg.LinearOperator((b.size, b.size), times, dtype=float)
        found, failed = scipy.sparse.linalg.gmres(
            operator, b.ravel(), rtol=self.tolerance, restart=200, maxiter=10
        )
        if failed:
            raise RuntimeError(
                "scipy.integrate: the derivative of a large, stiff ODE with a dense Jacobian "
                "did not converge"
            )
        return found.reshape(b.shape)


def _sparse_inverse(weights: Any, jacobians: Any) -> Apply:
    """With the nodes of each component side by side, which keeps a band narrow."""
    size, kept = jacobians.shape[0], jacobians.data != 0
    node, row = numpy.divmod(jacobians.row[kept], size // STAGES)
    columns = STAGES * (jacobians.col[kept] - node * (size // STAGES)) + node
    rows = STAGES * row + numpy.arange(STAGES)[:, None]
    entries = (-weights).take(node, 1) * jacobians.data[kept]
    width = int(abs(rows - columns).max(initial=0))
    if width > _WIDEST_BAND:
        places = rows.ravel(), numpy.tile(columns, STAGES)
        matrix = scipy.sparse.csc_array((entries.ravel(), places), jacobians.shape)
        lu = scipy.sparse.linalg.splu(matrix + scipy.sparse.eye_array(size, format="csc"))
        return lambda b, transposed: lu.solve(b.T.ravel(), "NT"[transposed]).reshape(-1, STAGES).T
    # LAPACK's storage: a row for each column, with the diagonal at `2 * width`.
    band = numpy.zeros((size, 3 * width + 1))
    band.ravel()[3 * width * columns + 2 * width + rows] = entries
    band[:, 2 * width] += 1
    band, pivots, _ = scipy.linalg.lapack.dgbtrf(band.T, width, width, overwrite_ab=True)
    solve = functools.partial(scipy.linalg.lapack.dgbtrs, band, width, width)
    return lambda b, transposed: solve(b.T.ravel(), pivots, transposed)[0].reshape(-1, STAGES).T


def march(steps: Sequence[Step], transposed: bool, b: Any) -> Any:
    """Solve each step in turn, from zero. `b` has the axes (..., step, node, component)."""
    level = innermost_level([b])
    if level is not None:  # a batch of tangents or cotangents, which cannot be read as it is
        batch = level.below(
            lambda whole: ax.asarray(march(steps, transposed, whole)), level.batch_of(b)
        )
        return level.example_of(batch)
    result = numpy.array(plain(b))
    for u in filter(numpy.any, result.reshape(-1, *result.shape[-3:])):
        carried = 0.0  # a step's end starts the next, and so enters at all of its nodes
        for k in range(len(steps))[:: -1 if transposed else 1]:
            u[k, -1 if transposed else slice(None)] += carried
            u[k] = steps[k].solve(u[k], transposed)
            carried = u[k].sum(0) if transposed else u[k, -1]
    return result


class March(Call):
    """`march` as a linear function that the transforms can follow."""

    def __init__(self, steps: Sequence[Step], transposed: bool = False) -> None:
        super().__init__(lambda leaves: [ax.asarray(march(steps, transposed, *leaves))])
        self.steps, self.transposed = steps, transposed

    def __call__(self, b: Any) -> Any:
        return self.apply([b])[0]

    def batched(self, axes: Axes) -> Call:
        return self

    def pushed(self, leaves: Leaves, tangents: Leaves) -> tuple[Leaves, Leaves]:
        return self.apply(leaves), self.apply(tangents)

    def linearised(self, leaves: Leaves) -> Linearised:
        return self.apply(leaves), March(self.steps, not self.transposed).apply, []
