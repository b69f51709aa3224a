"""Initial value problems."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy
import scipy.integrate

import arrayx as ax
from arrayx_grad.implicit import change_in
from arrayx_grad.scipy_rules.constants import StandIn, is_differentiated, plain
from arrayx_grad.scipy_rules.integrate import flows
from arrayx_grad.scipy_rules.integrate.flows import Flow, Path

from ..twins import NoRule, twin
from .calling import WithArgs, naming, refuse_moving_jumps, require

_LIMITS = (
    "The right side may not jump at a time that depends on the state or a parameter, nor have a "
    "kink there for a second derivative, nor depend on its earlier calls. A stiff problem with "
    "over 200 unknowns needs a sparse Jacobian."
)
_STRIDES = {"RK23": 8, "RK45": 4, "DOP853": 1, "Radau": 4, "BDF": 12, "LSODA": 8}
"""How many steps of each method are about as accurate as one step of the derivative's."""
_ODEINT_TOLERANCE = 1.49012e-8
_SMALL = 50
"""With fewer unknowns, a step costs little more than its calls of Python, even if it is dense."""


def _as_real(y: Any) -> Any:
    """With the two parts of each complex component side by side, along the last axis."""
    if y.dtype.kind != "c":
        return y
    return ax.stack([y.real, y.imag], -1).reshape(*y.shape[:-1], -1)


def _as_given(y: Any, is_complex: bool) -> Any:
    return y[..., ::2] + 1j * y[..., 1::2] if is_complex else y


class _Solution(StandIn):
    """SciPy's interpolant of the solution, with derivatives."""

    def __init__(self, dense: Any, change_at: Callable[[Any], Any]) -> None:
        self._dense, self._change_at = dense, change_at

    def __getattr__(self, name: str) -> Any:
        if name not in ("t_min", "t_max", "ts", "n_segments", "ascending"):
            raise AttributeError(f"a solution that carries a derivative has no {name!r}")
        return getattr(self._dense, name)

    def __call__(self, t: Any) -> Any:
        t = ax.asarray(t)
        times, slack = plain(t), 1e-9 * (self.t_max - self.t_min)
        value = self._dense(times)
        if numpy.any((times < self.t_min - slack) | (times > self.t_max + slack)):
            raise ValueError("scipy.integrate.solve_ivp: sol has no derivative outside its span")
        return value + self._change_at(t.reshape(-1)).T.reshape(value.shape)

    def _plain(self) -> Any:
        return self._dense


def _mesh(times: Any, method: Any, size: int, longest: float) -> Any:
    """Every few of a solver's steps, cut so that none is long."""
    stride = _STRIDES.get(getattr(method, "__name__", method), 1)
    if size < _SMALL:  # more steps then cost less than a second round of refinement
        stride = round(stride * 2 / 3)
    mesh = numpy.append(times[:-1:stride], times[-1])
    longest = min(2 * longest, abs(mesh[-1] - mesh[0]) / 4)
    return flows.subdivided(mesh, abs(numpy.diff(mesh)) / longest)


def _changes(flow: Flow | None, y0: Any, t: Any) -> Any:
    """The change in the state at each time. There is no flow over a span of no length."""
    if flow is not None:
        return flow.change_at(t)
    if is_differentiated(t):
        raise NoRule("a tracked time and a span of no length")
    return ax.broadcast_to(change_in(y0), (len(t), len(y0)))


def _watching(event: Any, args: Any) -> Any:
    watcher: Any = WithArgs(event, args)
    watcher.terminal = getattr(event, "terminal", None)
    watcher.direction = getattr(event, "direction", 0)
    return watcher


@twin("integrate.solve_ivp", calls_back=True, limits=_LIMITS)
def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any,
    t_eval: Any,
    dense_output: bool,
    events: Any,
    vectorized: bool,
    args: Any,
    **options: Any,
) -> Any:
    if args is not None and not numpy.iterable(args):
        return scipy.integrate.solve_ivp(fun, plain(t_span), plain(y0), args=plain(args))
    args, (t0, end) = () if args is None else tuple(args), t_span
    right = WithArgs(fun, args)
    watchers = [] if events is None else [events] if callable(events) else events
    watchers = [_watching(event, args) for event in watchers]
    options = plain(options)
    if callable(jac := options.get("jac")):
        options["jac"] = WithArgs(jac, args).constant
    solve = functools.partial(
        scipy.integrate.solve_ivp, y0=plain(y0), method=method, vectorized=vectorized, **options
    )
    result = solve(
        right,
        plain((t0, end)),
        t_eval=plain(t_eval),
        events=None if events is None else watchers,
        dense_output=True,
    )
    dense, result.sol = result.sol, result.sol if dense_output else None
    has_tracked_times = is_differentiated((t0, end, t_eval))
    if not any(each.is_differentiated for each in (right, *watchers)) and not (
        has_tracked_times or is_differentiated(y0)
    ):
        if dense.n_segments:
            along = (lambda t: dense(t)[:, None]) if vectorized else dense
            refuse_moving_jumps("solve_ivp", lambda t: right.tracked(t, along(t)), dense.ts)
        return result
    require(result.success, "solve_ivp", result.message)

    is_complex = numpy.iscomplexobj(plain(y0))
    dtype = complex if is_complex else float
    start, span = _as_real(ax.array(y0, dtype)), (dense.ts[0], dense.ts[-1])
    rtol, atol = numpy.min(options.get("rtol", 1e-3)), numpy.asarray(options.get("atol", 1e-6))

    def slope(t: Any, y: Any) -> Any:
        y = _as_given(y, is_complex)
        found = ax.array(right.tracked(t, y[:, None] if vectorized else y), dtype)
        return _as_real(ax.broadcast_to(found.reshape(-1), y.shape))

    def path_of(dense: Any) -> Path:
        mesh = _mesh(dense.ts, method, len(start), options.get("max_step", numpy.inf))
        return Path(mesh, lambda t: plain(_as_real(dense(t).T)))

    def tightened(factor: float) -> Path:
        changed = {"rtol": factor * rtol, "atol": factor * atol, "dense_output": True}
        if method in ("Radau", "BDF") and len(start) < _SMALL and not is_complex:
            # At such tolerances they are slow, and BDF often fails.
            changed |= {"method": "LSODA", "max_step": options.get("max_step", numpy.inf)}
            again = scipy.integrate.solve_ivp(
                lambda t, y: numpy.ravel(right.constant(t, y[:, None] if vectorized else y)),
                span,
                plain(y0),
                **changed,
            )
        else:
            again = solve(right.constant, span, **changed)
        require(again.success, "solve_ivp", again.message)
        return path_of(again.sol)

    flow = None
    if span[0] != span[1]:
        with naming("solve_ivp"):
            flow = Flow(
                slope,
                t0,
                start,
                path_of(dense),
                tightened,
                (rtol, atol.repeat(2) if is_complex and atol.ndim else atol),
                has_tracked_times or dense_output or bool(watchers),
            )

    def change_at(t: Any) -> Any:
        return _as_given(_changes(flow, start, t), is_complex)

    for index, watcher in enumerate(watchers):
        times, states = result.t_events[index], result.y_events[index]
        if len(times):
            if result.status == 1 and watcher.terminal and times[-1] == span[1]:
                end = None
            times = ax.stack(
                [
                    flows.crossing(watcher.tracked, change_at, *at)
                    for at in zip(times, states, strict=True)
                ]
            )
            result.t_events[index], result.y_events[index] = times, states + change_at(times)
            end = times[-1] if end is None else end
    if t_eval is None and is_differentiated((t0, end)):
        result.t = ax.array(result.t)
        result.t[0], result.t[-1] = t0, end
    elif is_differentiated(t_eval) and len(result.t):
        result.t = ax.array(t_eval)[: len(result.t)]
    if len(result.t):
        result.y = result.y + change_at(result.t).T
    if dense_output:
        result.sol = _Solution(dense, change_at)
    return result


@twin("integrate.odeint", calls_back=True, limits=_LIMITS)
def odeint(
    func: Any, y0: Any, t: Any, args: Any, Dfun: Any, full_output: Any, tfirst: Any, **options: Any
) -> Any:
    if not isinstance(args, tuple):
        return scipy.integrate.odeint(func, plain(y0), plain(t), plain(args))
    right, options, visited = WithArgs(func, args), plain(options), []

    def watched(first: Any, second: Any) -> Any:
        visited.append(first if tfirst else second)
        return right(first, second)

    def solve(times: Any, **changed: Any) -> Any:
        visited.clear()
        jacobian = Dfun and WithArgs(Dfun, args).constant
        return scipy.integrate.odeint(
            watched,
            plain(y0),
            times,
            (),
            jacobian,
            full_output=True,
            tfirst=tfirst,
            **options | changed,
        )

    times = numpy.asarray(plain(t), float)
    values, report = solve(times)
    if not (right.is_differentiated or is_differentiated((y0, t))):

        def along(time: float) -> Any:
            y = values[abs(times - time).argmin()].copy()
            return right.tracked(*((time, y) if tfirst else (y, time)))

        refuse_moving_jumps("odeint", along, visited)
        return (values, report) if full_output else values
    is_moving = times[0] != times[-1]
    require(not is_moving or "successful" in report["message"], "odeint", report["message"])

    method = "BDF" if is_moving and report["mused"][-1] == 2 else "LSODA"  # it ended as stiff
    start, t = ax.array(y0, float).reshape(-1), ax.array(t, float)
    rtol, atol = (numpy.asarray(options.get(name, _ODEINT_TOLERANCE)) for name in ("rtol", "atol"))

    def slope(time: Any, y: Any) -> Any:
        point = (time, y) if tfirst else (y, time)
        return ax.array(right.tracked(*point), float).reshape(y.shape)

    def tightened(factor: float) -> Path:
        """odeint has no interpolant, so it is run again to report at the nodes of a mesh."""
        changed = {"rtol": factor * rtol, "atol": factor * atol, "mxstep": 10**6}
        if factor < 1:
            solve(times, **changed)
        # A step was rejected if a later one ends before it.
        sign = numpy.sign(times[-1] - times[0])
        steps = numpy.unique(numpy.minimum.accumulate(sign * numpy.array(visited)[::-1]))
        steps = sign * steps[(steps > sign * times[0]) & (steps < sign * times[-1])]
        steps = numpy.concatenate([times[:1], steps, times[-1:]])
        mesh = _mesh(steps, method, len(start), options.get("hmax") or numpy.inf)
        finer = flows.subdivided(mesh, numpy.full(len(mesh) - 1, 2))
        nodes = flows.nodes_of(finer)
        states, report = solve(nodes, **changed)
        require("successful" in report["message"], "odeint", report["message"])
        return Path(mesh, lambda t: plain(flows.interpolate(finer, states, t)))

    flow = None
    if is_moving:
        with naming("odeint"):
            tolerances = rtol.min(), atol
            flow = Flow(
                slope, t[0], start, tightened(1), tightened, tolerances, is_differentiated(t)
            )
    values = values + _changes(flow, start, t)
    return (values, report) if full_output else values
