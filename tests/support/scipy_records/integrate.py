import math

import numpy
from scipy import integrate

from ._declaring import case, normal, record

TIGHT = {"rtol": 1e-9, "atol": 1e-11}
SOLVED = {"rtol": 0, "slope_tolerance": 2e-5, "step": 1e-4}
START, TIMES = numpy.array([1.0, 0.2]), numpy.array([0.1, 0.3, 0.45, 0.7])
Y, X = normal(3, 6), numpy.cumsum(1 + normal(6) ** 2)


def pendulum(t, y, k):
    return numpy.array([y[1], -k * numpy.sin(y[0]) + 0.1 * t])


def pendulum_jacobian(t, y, k):
    return [[0, 1], [-k * numpy.cos(y[0]), 0]]


def swing(k, y0, span=(0, 0.8), **options):
    return integrate.solve_ivp(pendulum, span, y0, args=(k,), **TIGHT, **options)


def falling(g, floor):
    def lands(t, y):
        return y[0] - floor

    lands.terminal = True
    found = integrate.solve_ivp(
        lambda t, y: [y[1], -g - 0.1 * y[1]],
        (0, 9),
        [1, 1],
        events=[lands, lambda t, y: y[1]],
        **TIGHT,
    )
    return found.t_events, found.y_events, found.t[-1], found.y[:, -1]


def spinning(w, z):
    found = integrate.solve_ivp(lambda t, y: 1j * w * y - 0.1 * abs(y) ** 2 * y, (0, 1), z, **TIGHT)
    return found.y[:, -1]


record(
    "integrate.solve_ivp",
    case(lambda k, y0: swing(k, y0).y[:, -1], 2.0, START, **SOLVED),
    *(
        case(lambda k, m=m: swing(k, START, method=m, t_eval=TIMES).y, 2.0, **SOLVED)
        for m in ("DOP853", "LSODA")
    ),
    *(
        case(
            lambda k, m=m: swing(k, START, (0, 0.1), method=m, jac=pendulum_jacobian).y[:, -1],
            2.0,
            **SOLVED,
        )
        for m in ("Radau", "BDF")
    ),
    case(
        lambda k: swing(k, START, (0, 0.1), method="RK23", vectorized=True).y[:, -1], 2.0, **SOLVED
    ),
    case(lambda a, b: swing(2, START, (a, b)).y[:, [0, -1]], 1.0, 0.2, **SOLVED),
    case(lambda k, t: swing(k, START, t_eval=t).y, 2.0, TIMES, **SOLVED),
    case(lambda k, t: swing(k, START, dense_output=True).sol(t), 2.0, TIMES, **SOLVED),
    case(falling, 9.8, 0.1, **SOLVED),
    case(spinning, 2.0, numpy.array([1 + 0.5j]), **SOLVED),
)
record(
    "integrate.odeint",
    case(
        lambda k, y0: integrate.odeint(lambda y, t: pendulum(t, y, k), y0, TIMES, **TIGHT),
        2.0,
        START,
        **SOLVED,
    ),
    case(
        lambda k, t: integrate.odeint(
            pendulum, START, t, (k,), pendulum_jacobian, full_output=True, tfirst=True, **TIGHT
        )[0],
        2.0,
        TIMES[::-1],
        **SOLVED,
    ),
    case(lambda y0: integrate.odeint(lambda y, t: -(y**2), y0, [0, 0, 1], **TIGHT), 0.5, **SOLVED),
)


def integral(f, *args, **options):
    return integrate.quad(f, *args, **options)[0]


record(
    "integrate.quad",
    case(lambda k, a, b: integral(lambda x: numpy.exp(-k * x * x), a, b), 0.7, 0.1, 1.5),
    case(lambda k, a: integral(lambda x, k: math.exp(-k * x), a, numpy.inf, args=k), 0.7, 0.1),
    case(lambda k: integral(lambda x: 1 / (k + x * x), numpy.inf, -numpy.inf), 0.7),
    case(lambda k: integral(lambda x: (x - x * x) ** -k, 0, 1, epsabs=0), 0.6, step=1e-4),
    case(lambda a, b: integral(lambda x: float(f"{x!r}") ** 2, a, b), 0.6, -0.3),
    case(lambda a: integral(lambda x: numpy.exp(x) / numpy.sqrt(a - x), 0, a), 0.7, step=1e-4),
    case(lambda c: integral(lambda x: numpy.where(x < c, x, 2), 0, 1, points=[c]), 0.4),
    case(lambda k, w: integral(lambda x: k**x, 0, 1, weight="sin", wvar=w), 0.7, 9.0),
    case(lambda k, b: integral(lambda x: k**x, 0, b, weight="alg-loga", wvar=(k, -0.5)), 0.7, 1.2),
    case(lambda k: integral(lambda x: numpy.exp(1j * k * x), 0, 1, complex_func=True), 0.7),
    case(lambda k: integral(lambda x: numpy.exp(1j * k * x), 1, 0, complex_func=True), 0.7),
)
record(
    "integrate.quad_vec",
    case(lambda k, b: integrate.quad_vec(lambda x: numpy.sin(k * x), 0, b)[0], Y[:2, :2], 1.5),
    case(
        lambda k: integrate.quad_vec(lambda x, k: numpy.exp(-k * x), 0, numpy.inf, args=(k,))[0], X
    ),
)
record(
    "integrate.fixed_quad",
    case(lambda k, a: integrate.fixed_quad(lambda x: numpy.sin(k * x), a, 2)[0], 0.7, 0.1),
    case(lambda k: integrate.fixed_quad(lambda x, k: [x**k, k * x], 1, 2, (k,), n=3)[0], 0.7),
)
record(
    "integrate.dblquad",
    case(lambda b: integrate.dblquad(lambda y, x: x + y * y, 0, b, 1, numpy.exp)[0], 0.7, order=1),
    case(
        lambda k: integrate.dblquad(lambda y, x: k * x * y, 0, 1, 0, lambda x: k * x)[0],
        0.7,
        order=1,
    ),
)
record(
    "integrate.tplquad",
    case(
        lambda b: integrate.tplquad(
            lambda z, y, x: x + y * z, 0, b, 0, numpy.exp, 1, lambda x, y: x - 2 * y
        )[0],
        0.7,
        order=1,
    ),
)
record(
    "integrate.nquad",
    case(
        lambda k, b: integrate.nquad(lambda x, k: k**x, [(0, b)], (k,), {"limit": 9})[0], 0.7, 1.5
    ),
)
record(
    "integrate.trapezoid",
    case(integrate.trapezoid, Y, X),
    case(lambda y, dx: integrate.trapezoid(y, dx=dx, axis=0), Y, 0.3),
)
record(
    "integrate.cumulative_trapezoid",
    case(lambda y, x: integrate.cumulative_trapezoid(y, x, initial=0), Y, X),
    case(lambda y, dx: integrate.cumulative_trapezoid(y, dx=dx, axis=0), Y * 1j, 0.3),
    case(lambda x: integrate.cumulative_trapezoid(numpy.eye(3, 6, dtype=int), x, axis=0), Y),
    case(integrate.cumulative_trapezoid, Y.astype("f"), rtol=1e-6),
)
record(
    "integrate.simpson",
    *(case(lambda y, x: integrate.simpson(y, x=x), Y[:, :n], X[:n]) for n in (6, 5, 2)),
    *(case(lambda y, dx: integrate.simpson(y, dx=dx, axis=0), y, 0.3) for y in (Y, Y.T * 1j)),
    case(lambda x: integrate.simpson(Y.T, x=x, axis=0), X[::-1, None] * [1, 2, 3]),
    case(integrate.simpson, Y[:, :5].astype("f"), rtol=1e-6),
)
record(
    "integrate.cumulative_simpson",
    case(lambda y, x, c: integrate.cumulative_simpson(y, x=x, initial=c), Y, X, 0.5),
    *(
        case(lambda y, dx: integrate.cumulative_simpson(y, dx=dx, axis=0), y, 0.3)
        for y in (Y, Y[:2])
    ),
    case(lambda c: integrate.cumulative_simpson(Y.T, dx=c, axis=0, initial=c), X[None, :3]),
)
record(
    "integrate.romb",
    case(integrate.romb, normal(9), 0.3),
    case(lambda y: integrate.romb(y, axis=0), Y * 1j),
)
