"""The derivatives of the solution of an ordinary differential equation.

SciPy gives the solution. At nodes along it we evaluate the right side, tracked, and solve the
linearised equation for the change that this causes. That change is zero, but has the solution's
first derivatives. Each repeat, with the state moved by the change so far, gains one more order.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core._native import as_constants
from arrayx_signatures.core.rows import ax

from ...batching import vmap
from ...implicit import change_in
from ...reverse import grad
from ..constants import as_if_tracked, is_differentiated, plain
from .jacobians import Jacobians
from .probing import NoDerivative, Probe
from .steps import NODES, STAGES, A, March, Step, march

_POINTS = numpy.append(-1, 2 * NODES - 1)
_TO_POWERS = numpy.linalg.inv(numpy.vander(_POINTS, increasing=True))
"""From the values at a step's start and nodes to a polynomial, with the step as [-1, 1]."""
_END_SLOPES = 2 * numpy.arange(STAGES + 1) * [[-1], [1]] ** numpy.arange(1, STAGES + 2) @ _TO_POWERS
"""From the same values to that polynomial's slopes at its two ends."""

_MOST_STEPS, _MOST_ROUNDS, _MOST_PIECES = 200_000, 40, 8
"""Limits on refining a mesh. The last is for one step in one round."""
_ACCEPTED, _AIMED_AT = 10, 3
"""Estimates of a step's error, in tolerances. They are pessimistic."""
_NEXT_TERM = 1 / 300
"""The error of a step's polynomial, as a share of its highest coefficient."""
_NEGLIGIBLE = 1e-4
"""A component needs no digits of its own where it is below this share of its peak."""
_MOST_RATIO = 30
"""Of the lengths of two steps whose slopes can be compared."""
_MOST_LOSS = 30
"""If cancellation magnifies the errors of the path by more, it is found again more accurately."""
_FINEST = 1e-11
"""The smallest relative tolerance that we ask of SciPy."""
_ROUNDING = 1e-13
_SHORTEST = 1000
"""The length of a step, in units of the last place of its time."""
_TINY = 1e-300


class Path(NamedTuple):
    """A solution from SciPy, with real components."""

    mesh: Any
    """Times that are closest where it changes fastest."""
    at: Callable[[Any], Any]
    """Gives a row for each time."""


def nodes_of(mesh: Any) -> Any:
    """The start, and then each step's nodes."""
    nodes = mesh[:-1, None] + numpy.diff(mesh)[:, None] * NODES
    nodes[:, -1] = mesh[1:]
    return numpy.append(mesh[0], nodes)


def subdivided(mesh: Any, pieces: Any) -> Any:
    """With each step cut into its number of equal pieces, as far as rounding allows."""
    room = abs(numpy.diff(mesh)) / numpy.spacing(numpy.maximum(abs(mesh[:-1]), abs(mesh[1:])))
    pieces = numpy.minimum(numpy.ceil(pieces), room / _SHORTEST).clip(1).astype(int)
    ends = numpy.append(0, numpy.cumsum(pieces))
    return numpy.interp(numpy.arange(ends[-1] + 1), ends, mesh)


def interpolate(mesh: Any, values: Any, t: Any) -> Any:
    """Each step's polynomial through the values at `nodes_of(mesh)`."""
    sign = numpy.sign(mesh[-1] - mesh[0])
    step = (numpy.searchsorted(sign * mesh, sign * plain(t)) - 1).clip(0, len(mesh) - 2)
    x = 2 * (t - mesh[step]) / (mesh[step + 1] - mesh[step]) - 1
    weights = ax.vander(x, STAGES + 1, increasing=True) @ _TO_POWERS
    rows = STAGES * step[:, None] + numpy.arange(STAGES + 1)
    has_many_nodes = len(values) > 30 * values.shape[1] ** 0.5
    if has_many_nodes:
        return (weights[:, None] @ values[rows])[:, 0]
    matrix = ax.zeros((len(step), len(values)))  # quicker than gathering long rows
    matrix[numpy.arange(len(step))[:, None], rows] = weights
    return matrix @ values


class Flow:
    """The derivatives of `path`, which solves `y' = slope(t, y)` from `y0` at `t0`.

    `tightened(factor)` solves it again with smaller tolerances. `is_timed` asks for derivatives by
    time too. Every call of `slope` is made here, as what it closes over may change later.
    """

    def __init__(
        self,
        slope: Callable[[Any, Any], Any],
        t0: Any,
        y0: Any,
        path: Path,
        tightened: Callable[[float], Path],
        tolerances: tuple[float, Any],
        is_timed: bool,
    ) -> None:
        self._slope = lambda t, y: as_if_tracked(functools.partial(slope, t), y)
        self._t0, self._y0 = t0, y0
        self._is_timed = is_timed
        self._probe = Probe(slope, t0, y0)
        self._jacobians = Jacobians(self._slopes, len(y0))
        rtol, atol = max(tolerances[0], _ROUNDING), tolerances[1]
        factor = 1.0
        while True:
            tangent = self._fit(path, factor * rtol, factor * atol)
            loss = self._cancellation(tangent, atol / rtol)
            if factor * loss <= _MOST_LOSS or factor * rtol <= 2 * _FINEST:
                break
            factor = max(1 / loss, _FINEST / rtol)
            path = tightened(factor)
        if self._probe.branches:
            nudge = numpy.random.default_rng(0).uniform(0.5, 1.5, len(y0))
            self._probe.refuse_moving_jumps(
                lambda t, y: slope(t, y + nudge * self._probe.nudge),
                self._times[1:],  # not the start, where `sign(y)` may be 0 for an instant
                path.at,
            )
        has_a_digit = loss * factor * rtol <= 0.1
        if loss > _MOST_LOSS and not self._polish(factor * rtol) and not has_a_digit:
            raise NoDerivative("it is lost in the errors of the solution")
        self._values = self._moved(t0, None)
        self._probe.require_source_of(self._values)

    def change_at(self, t: Any) -> Any:
        """Zeros, with the derivatives of the state at these times, which may be tracked."""
        return change_in(interpolate(self._mesh, self._values, t))

    def _slopes(self, times: Any, states: Any) -> Any:
        return vmap(self._slope)(times, states)

    def _moved(self, t0: Any, change: Any) -> Any:
        """The state at each node, given a first guess at its change."""
        solve, shape = March(self._steps), (-1, STAGES, len(self._y0))
        for _ in range(self._probe.order):
            states = self._states[1:] if change is None else self._states[1:] + change[1:]
            slopes = change_in(self._slopes(self._times[1:], states))
            residual = self._weights @ slopes.reshape(shape)
            start = change_in(self._y0)[None]
            if is_differentiated(t0):  # the state must be `y0` there, not at the first node
                so_far = self._base if change is None else self._base + change
                start = start - change_in(interpolate(self._mesh, so_far, ax.reshape(t0, 1)))
                start = start if change is None else start + change[:1]
            if change is not None and self._probe.order > 1:  # a Newton step from the guess
                starts = ax.concatenate([start, change[STAGES:-1:STAGES]])
                residual += starts[:, None] - change[1:].reshape(shape)
                change = ax.concatenate([start, change[1:] + solve(residual).reshape(slopes.shape)])
            else:
                residual[0] += start
                change = ax.concatenate([start, solve(residual).reshape(slopes.shape)])
        return self._base + change

    def _probed(self) -> Any:
        """The state must move from the start, for the probe to see the branches on it."""
        return self._moved(plain(self._t0), ax.broadcast_to(self._probe.zero, self._states.shape))

    def _fit(self, path: Path, rtol: float, atol: Any) -> Any:
        """Refine the mesh until the probe's derivatives are accurate, and return the first."""
        mesh = path.mesh
        known: dict[Any, Any] = {}
        for _ in range(_MOST_ROUNDS):
            self._linearise(mesh, path.at, known, rtol)
            states, *derivatives = self._probe(self._probed, self._probe.order)
            judged = [states, *derivatives] if self._is_timed else derivatives
            errors = numpy.max([_errors(mesh, u, rtol, atol) for u in judged], 0)
            if not numpy.isfinite(errors).all():
                raise NoDerivative("it is not finite")
            pieces = (errors / _AIMED_AT) ** (1 / STAGES)
            finer = subdivided(mesh, pieces.clip(max=_MOST_PIECES))
            if errors.max() <= _ACCEPTED or len(finer) == len(mesh):
                return derivatives[0]
            if len(mesh := finer) > _MOST_STEPS:
                break
        raise NoDerivative("it did not converge")

    def _linearise(self, mesh: Any, y_at: Any, known: dict[Any, Any], rtol: float) -> None:
        """Set up the steps, about a function of time or the states at the nodes.

        `known` keeps the states and the solver of each step of earlier meshes.
        """
        self._mesh, self._times = mesh, nodes_of(mesh)
        self._weights = numpy.diff(mesh)[:, None, None] * A
        spans = [*zip(mesh[:-1].tolist(), mesh[1:].tolist(), strict=True)]
        new = [k for k, span in enumerate(spans) if span not in known]
        times = self._times[1:].reshape(-1, STAGES)[new].ravel()
        states = numpy.ascontiguousarray(y_at(times) if callable(y_at) else y_at)
        with numpy.errstate(all="ignore"):
            jacobians = as_constants(self._jacobians, times, states)
        for k, rows, jacobian in zip(
            new, states.reshape(len(new), STAGES, -1), jacobians, strict=True
        ):
            known[spans[k]] = rows, Step(mesh[k + 1] - mesh[k], jacobian, max(rtol, _ROUNDING) / 10)
        self._steps = [known[span][1] for span in spans]
        y = numpy.concatenate([[plain(self._y0)], *(known[span][0] for span in spans)])
        self._states = self._base = y
        if self._is_timed:  # SciPy's interpolant has rough slopes
            self._base = self._corrected()

    def _corrected(self) -> Any:
        """The states after a Newton step towards the solution of the collocation equations."""
        y, shape = self._states, (-1, STAGES, len(self._y0))
        slopes = plain(as_constants(self._slopes, self._times[1:], y[1:].copy())).reshape(shape)
        defect = y[:-1:STAGES, None] + self._weights @ slopes - y[1:].reshape(shape)
        return y + numpy.vstack([0 * y[0], *march(self._steps, False, defect)])

    def _polish(self, rtol: float) -> bool:
        """Linearise about that solution if it is near, so that the errors of the steps cancel."""
        for _ in range(3):
            y = self._corrected()
            is_near = abs(y - self._states) <= 0.01 * abs(self._states).max(0)
            if not is_near.all():
                return False
            self._linearise(self._mesh, y[1:], {}, rtol)
        return True

    def _cancellation(self, tangent: Any, floor: Any) -> float:
        """How many times larger the terms of the final derivative are than their sum.

        Errors in the path are magnified that much: a million times by a relaxation oscillation.
        """
        scale = abs(tangent[-1]) + abs(self._states[-1]) + floor + _TINY
        usual = scale + abs(tangent[0]) + abs(self._states).max(0)
        if (abs(tangent).max(0) <= _MOST_LOSS * usual).all():
            return 1.0
        seed = numpy.zeros((len(self._steps), STAGES, len(scale)))
        seed[-1, -1] = numpy.random.default_rng(0).uniform(0.5, 1, len(scale)) / scale / len(scale)
        adjoint = march(self._steps, True, seed).sum(1)
        return float(abs(adjoint * tangent[:-1:STAGES]).sum(1).max())


def _errors(mesh: Any, values: Any, rtol: float, atol: Any) -> Any:
    """For each step, an estimate of its polynomial's error, over the error that is allowed."""
    steps = numpy.lib.stride_tricks.sliding_window_view(values, STAGES + 1, 0)[::STAGES].mT
    top, left, right = (numpy.vstack([_TO_POWERS[-1], _END_SLOPES]) @ steps).transpose(1, 0, 2)
    error = _NEXT_TERM * abs(top)
    # The slope at the end of the step before is the equation's own, so a kink there is a defect.
    # Beside a much shorter step, it is mostly rounding.
    ratio = (numpy.diff(mesh)[1:] / numpy.diff(mesh)[:-1])[:, None]
    kink = abs(left[1:] - ratio * right[:-1]) / numpy.maximum(ratio / _MOST_RATIO, 1)
    error[1:] += NODES[0] * kink
    size = abs(steps).max(1)
    allowed = atol + (rtol + _ROUNDING) * (size + _NEGLIGIBLE * size.max(0))
    allowed += _ROUNDING / 100 * size.max() + _TINY
    return numpy.sqrt(numpy.mean((error / allowed) ** 2, 1))


def crossing(event: Callable[..., Any], change_at: Callable[[Any], Any], t: float, y: Any) -> Any:
    """The time `t`, at which `event(t, y)` is zero, with its derivatives."""

    def level(time: Any) -> Any:
        return ax.reshape(event(time, y + change_at(ax.reshape(time, 1))[0]), ())

    rate = plain(as_constants(grad(level), t))
    if rate == 0 or not numpy.isfinite(rate):
        raise numpy.linalg.LinAlgError(
            f"scipy.integrate.solve_ivp: the event at t = {t} has no derivative, "
            f"as the slope of its function there is {rate}"
        )
    time = ax.asarray(t)[()]
    for _ in range(Probe(event, change_at).order):
        time = time - change_in(level(time)) / rate
    return time
