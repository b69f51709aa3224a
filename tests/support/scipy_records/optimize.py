import math
import warnings

import numpy
from scipy import optimize

import arrayx as ax

from ._declaring import case, normal, record

TIMES = numpy.linspace(0.0, 2.0, 8)
DATA = 2 * numpy.exp(-1.3 * TIMES) + 0.1 * normal(8)
START = numpy.array([0.8, 0.9])
TIGHT = {"xtol": 1e-15, "ftol": 1e-15, "gtol": 1e-15}


def solved(function, *args, order=2, **options):
    """A minimiser finds half of the digits, so the differences need a long step."""
    return case(function, *args, step=1e-3, slope_tolerance=2e-4, order=order, **options)


def fields(result, names="x fun"):
    return [result[name] for name in names.split()]


def kepler(x, e):
    return x - e * math.sin(x) - 1


def system(x, k):
    return [x[0] + 0.1 * x[1] ** 3 - k, x[1] + 0.2 * k * math.sin(x[0]) - 1]


def system_jacobian(x, k):
    return [[1, 0.3 * x[1] ** 2], [0.2 * k * math.cos(x[0]), 1]]


def filled(x, k):
    out = numpy.zeros_like(x)
    out[0], out[1] = system(x, k)
    return out


def bowl(x, k):
    return (x[0] - k) ** 2 + (x[1] - x[0] ** 2) ** 2 + 0.2 * k * x[1] ** 2


def bowl_slope(x, k):
    bend = 2 * (x[1] - x[0] ** 2)
    return numpy.array([2 * (x[0] - k) - 2 * x[0] * bend, bend + 0.4 * k * x[1]])


def bowl_hessian(x, k):
    return numpy.array([[2 - 4 * x[1] + 12 * x[0] ** 2, -4 * x[0]], [-4 * x[0], 2 + 0.4 * k]])


def valley(x, k):
    return math.exp(x) - 3 * k * x


def decay(t, height, rate):
    return height * numpy.exp(-rate * t)


def decay_jacobian(t, height, rate):
    return numpy.stack([decay(t, 1, rate), -t * decay(t, height, rate)], 1)


def misfit(p, y):
    return decay(TIMES, *p) - y


def misfit_jacobian(p, y):
    return decay_jacobian(TIMES, *p)


def _bracketing(name):
    record(
        f"optimize.{name}",
        case(lambda e: getattr(optimize, name)(lambda x: kepler(x, e), 0, 3), 0.7, step=1e-4),
        case(
            lambda e, a: getattr(optimize, name)(kepler, a, 3, e, full_output=True)[1].root,
            0.7,
            0.1,
        ),
    )


for _name in "bisect brenth brentq ridder toms748".split():
    _bracketing(_name)

record(
    "optimize.newton",
    case(lambda e, x: optimize.newton(kepler, x, args=[e]), 0.7, 1.0),
    case(
        lambda k: optimize.newton(
            lambda x: x**3 - k, 1, lambda x: 3 * x**2, fprime2=lambda x: 6 * x
        ),
        2.0,
    ),
    case(lambda k: optimize.newton(lambda x: x**3 - k, numpy.ones((8, 5))), 2 + normal(8, 5) / 9),
    case(lambda k: optimize.newton(lambda x: x**3 - k, START, full_output=True).root, 2.0),
    case(lambda k: optimize.newton(lambda z: z**2 + k, 1j), 2.0 + 0.5j),
)
record(
    "optimize.root_scalar",
    case(lambda e: optimize.root_scalar(kepler, e, bracket=[0, 3]).root, 0.7),
    case(lambda e: optimize.root_scalar(kepler, (e,), x0=1.0).root, 0.7, since="1.17.0"),
    case(lambda e: optimize.root_scalar(kepler, (e,), x0=1.0, x1=2.0).root, 0.7),
    case(lambda k: optimize.root_scalar(lambda x: (x * x - k, 2 * x), x0=1, fprime=True).root, 2.0),
)
record(
    "optimize.fsolve",
    case(lambda k: optimize.fsolve(system, START, k, xtol=1e-12), 0.7),
    case(
        lambda k: optimize.fsolve(filled, [1, 1], (k,), system_jacobian, True, xtol=1e-12)[0], 0.7
    ),
    case(lambda k: optimize.fsolve(lambda x: x[0] ** 3 - k, 1.0, xtol=1e-12), 0.7),
)
record(
    "optimize.root",
    *[
        solved(lambda k, m=method: optimize.root(filled, START, k, m, tol=1e-10).x, 0.7)
        for method in ("hybr", "lm", "broyden1", "krylov", "df-sane")
    ],
    solved(
        lambda k: optimize.root(lambda x: (system(x, k), system_jacobian(x, k)), START, jac=True).x,
        0.7,
    ),
    solved(
        lambda k: fields(optimize.root(misfit, START, (k * DATA,), "lm", tol=1e-14)), 0.7, rtol=1e-7
    ),
)


def _quasi_newton(name):
    def root(k):
        return getattr(optimize, name)(lambda x: -filled(x, k), START, f_tol=1e-10, **options)

    options = (
        {} if name == "newton_krylov" else {"alpha": 0.9} | ({"M": 2} if name == "anderson" else {})
    )
    record(f"optimize.{name}", solved(root, 0.7, order=1))


for (
    _name
) in "anderson broyden1 broyden2 diagbroyden excitingmixing linearmixing newton_krylov".split():
    _quasi_newton(_name)

record(
    "optimize.fixed_point",
    case(lambda k: optimize.fixed_point(lambda x: k * numpy.cos(x), 1.0, xtol=1e-12), 0.7),
    solved(
        lambda k: optimize.fixed_point(
            lambda x: float(k) * numpy.cos(x[::-1] - START), START, method="iteration"
        ),
        0.7,
    ),
)


def _minimize(k, method, tol=1e-11, **options):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # in SciPy's code
        return fields(optimize.minimize(bowl, START, (k,), method, tol=tol, **options))


def _constrained(k, constraints, method="SLSQP", **options):
    return _minimize(k, method, 1e-14, jac=bowl_slope, constraints=constraints, **options)


record(
    "optimize.minimize",
    *[
        solved(lambda k, m=method: _minimize(k, m, 1e-9, jac=bowl_slope), 0.7)
        for method in ("BFGS", "CG", "Newton-CG")
    ],
    *[
        solved(lambda k, m=method: _minimize(k, m, 1e-15, jac=bowl_slope), 0.7)
        for method in ("L-BFGS-B", "TNC", "SLSQP")
    ],
    *[
        solved(lambda k, m=method: _minimize(k, m, 1e-9, jac=bowl_slope, hess=bowl_hessian), 0.7)
        for method in ("dogleg", "trust-ncg", "trust-exact", "trust-constr")
    ],
    solved(lambda k: _minimize(k, "Nelder-Mead"), 0.7),
    solved(lambda k: _minimize(k, "Powell"), 0.7),
    solved(lambda k: _minimize(k, None, 1e-9, jac=ax.grad(bowl)), 0.7),
    solved(
        lambda k: optimize.minimize(ax.value_and_grad(bowl), START, k, jac=True, tol=1e-9).x, 0.7
    ),
    solved(
        lambda k, top: _minimize(k, None, 1e-15, jac=bowl_slope, bounds=[(None, top), (0, 1)]),
        0.7,
        0.5,
    ),
    solved(
        lambda k: _minimize(k, None, 1e-15, jac=bowl_slope, bounds=optimize.Bounds(0.6, 2)), 0.7
    ),
    solved(lambda k, r: _constrained(k, {"type": "eq", "fun": lambda x: x @ x - r}), 0.7, 1.0),
    solved(
        lambda k, r: _constrained(k, [{"type": "ineq", "fun": lambda x, r: r - x, "args": (r,)}]),
        0.7,
        0.5,
    ),
    solved(
        lambda k: _constrained(k, optimize.LinearConstraint([[1, 1]], 1.5), bounds=[(0, 2)] * 2),
        0.7,
    ),
    solved(lambda k: _constrained(k, optimize.NonlinearConstraint(lambda x: k * x @ x, 1, 2)), 0.7),
)
record(
    "optimize.minimize_scalar",
    solved(lambda k: fields(optimize.minimize_scalar(valley, args=k)), 0.7, order=1),
    solved(
        lambda k: fields(
            optimize.minimize_scalar(valley, None, (0, 2), (k,), options={"xatol": 1e-9})
        ),
        0.7,
    ),
    solved(
        lambda k, b: fields(
            optimize.minimize_scalar(valley, None, (0, b), (k,), options={"xatol": 1e-9})
        ),
        0.7,
        0.5,
    ),
)
record("optimize.brent", solved(lambda k: optimize.brent(valley, (k,)), 0.7, order=1))
record(
    "optimize.golden",
    solved(lambda k: optimize.golden(valley, (k,), full_output=True)[:2], 0.7, order=1),
)
record(
    "optimize.fminbound",
    solved(lambda k, a: optimize.fminbound(valley, a, 2, (k,), 1e-9), 0.7, 1.0, order=1),
)


def _fmin(name, *args, **options):
    def least(k, **more):
        return getattr(optimize, name)(bowl, START, *args, args=(k,), disp=0, **options, **more)

    record(
        f"optimize.{name}",
        solved(least, 0.7, order=1),
        solved(lambda k: least(k, full_output=True)[:2], 0.7),
        solved(lambda k: least(k, retall=True)[0], 0.7),
    )


_fmin("fmin", xtol=1e-8)
_fmin("fmin_powell", xtol=1e-9, ftol=1e-13)
_fmin("fmin_bfgs", bowl_slope, gtol=1e-9)
_fmin("fmin_cg", bowl_slope, gtol=1e-9)
_fmin("fmin_ncg", bowl_slope, fhess=bowl_hessian, avextol=1e-9)
record(
    "optimize.fmin_l_bfgs_b",
    solved(
        lambda k: optimize.fmin_l_bfgs_b(bowl, START, bowl_slope, (k,), factr=1, pgtol=1e-9)[:2],
        0.7,
    ),
)
record(
    "optimize.fmin_tnc",
    solved(
        lambda k: optimize.fmin_tnc(
            lambda x: (bowl(x, k), bowl_slope(x, k)),
            START,
            bounds=[(0.7, 1), (0, 1)],
            disp=0,
            ftol=0,
        )[0],
        0.7,
        order=1,
    ),
)


def _fit(k, **options):
    result = optimize.least_squares(
        misfit, START, misfit_jacobian, args=(k * DATA,), **TIGHT, **options
    )
    return fields(result, "x fun cost jac")


record(
    "optimize.least_squares",
    solved(lambda k: _fit(k, method="lm"), 0.7),
    *[
        solved(lambda k, scale, loss=loss: _fit(k, loss=loss, f_scale=scale), 0.7, 0.2)
        for loss in ("soft_l1", "cauchy", "arctan")
    ],
    solved(lambda k: _fit(k, loss="huber", f_scale=0.05)[:3], 0.7),
    solved(lambda k: _fit(k, loss=lambda z: numpy.array([z + z * z, 1 + 2 * z, 2 + 0 * z])), 0.7),
    solved(lambda k, top: _fit(k, bounds=(0, [3, top])), 0.7, 1.0),
    solved(
        lambda y: optimize.least_squares(misfit, START, "3-point", kwargs={"y": y}, **TIGHT).x, DATA
    ),
)
record(
    "optimize.leastsq",
    solved(
        lambda k: optimize.leastsq(misfit, START, k * DATA, misfit_jacobian, ftol=1e-14)[0], 0.7
    ),
    solved(
        lambda y: optimize.leastsq(misfit, START, y, misfit_jacobian, True, ftol=1e-15, xtol=1e-12)[
            :2
        ],
        DATA,
    ),
)


def _curve(t, y, sigma=None, **options):
    return optimize.curve_fit(decay, t, y, None, sigma, jac=decay_jacobian, **TIGHT, **options)


record(
    "optimize.curve_fit",
    solved(_curve, TIMES, DATA),
    solved(lambda sigma: _curve(TIMES, DATA, sigma, absolute_sigma=True), 1 + TIMES),
    solved(lambda k: _curve(list(TIMES), DATA, numpy.eye(8) + k * numpy.outer(TIMES, TIMES)), 0.7),
    solved(lambda y: _curve(TIMES, y, bounds=(0, [1.5, 3]), loss="soft_l1"), DATA),
    solved(
        lambda y: _curve(TIMES, y + numpy.where(TIMES, 0, numpy.nan), 1 + TIMES, nan_policy="omit"),
        DATA,
        since="1.17.0",
    ),
    solved(lambda k: optimize.curve_fit(lambda t, a: decay(t, a, k), TIMES, DATA)[0], 0.7),
)
record("optimize.nnls", case(lambda a, b: optimize.nnls(a, b), normal(6, 4), normal(6)))
record(
    "optimize.lsq_linear",
    case(
        lambda a, b: fields(optimize.lsq_linear(a, b, (-0.2, 0.2), "bvls"), "x fun cost"),
        normal(6, 4),
        normal(6),
    ),
)
record("optimize.rosen", case(lambda x: optimize.rosen(x), normal(4)))


def _search(name, **options):
    def least(k):
        return getattr(optimize, name)(lambda x: valley(x[0], k), [(0, 2)], seed=0, **options).fun

    record(f"optimize.{name}", solved(least, 0.7, order=1))


_search("differential_evolution", popsize=5)
_search("dual_annealing", maxiter=3)
