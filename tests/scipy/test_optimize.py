"""Solvers: the transforms, what is left to SciPy, and solutions that have no derivative."""

import math
import warnings

import numpy
import pytest
from scipy import integrate, optimize

import arrayx as ax
from checks import close

slow = pytest.mark.slow
TIMES = numpy.linspace(0.0, 2.0, 9)
QUIET = {"disp": False}

CUBE_ROOTS = {
    "brentq": lambda k: optimize.brentq(lambda x: x**3 - k, 0, 4),
    "fsolve": lambda k: optimize.fsolve(lambda x, k: [math.pow(x[0], 3) - k], [1], k)[0],
    "BFGS": lambda k: optimize.minimize(lambda x: x[0] ** 4 / 4 - k * x[0], [1.5]).x[0],
    "Nelder-Mead": lambda k: optimize.fmin(lambda x: x[0] ** 4 / 4 - k * x[0], [1.5], **QUIET)[0],
    "least_squares": lambda k: optimize.least_squares(lambda x: x**3 - k, 1, bounds=(0, 4)).x[0],
    "nested": lambda k: optimize.brentq(lambda y: CUBE_ROOTS["fsolve"](y**9) - k, 0.9, 2.5),
    "arrayx's": lambda k: ax.scipy.optimize.newton(lambda x: x**3 - k, k / 4),
}


@pytest.mark.parametrize(
    "name", ["brentq", *[pytest.param(x, marks=slow) for x in [*CUBE_ROOTS][1:]]]
)
def test_every_transform_and_order(name):
    root, ks = CUBE_ROOTS[name], numpy.array([1.0, 8.0])
    slopes = [1 / 3, 1 / 12]
    close(ax.jit(ax.grad(root))(8.0), 1 / 12, 1e-6)
    close(ax.jacfwd(root)(8.0), 1 / 12, 1e-6)
    close(ax.hessian(root)(8.0), -1 / 144, 1e-6)
    close(ax.grad(ax.grad(ax.grad(root)))(8.0), 10 / 27 / 256, 1e-6)
    close(ax.vmap(root)(ks), [1, 2], 1e-3)
    close(ax.vmap(ax.grad(root))(ks), slopes, 1e-6)
    close(ax.grad(lambda ks: ax.vmap(root)(ks).sum())(ks), slopes, 1e-6)


def test_with_no_derivative_the_calls_and_the_result_are_scipys():
    def run(k):
        calls = []
        result = optimize.minimize(
            lambda x: calls.append(1) or abs(x[0] - 1), [3.0], method="Powell"
        )
        with pytest.warns(RuntimeWarning, match="progress"):
            optimize.fsolve(lambda x: calls.append(1) or x**2 + 1, 1.0)
        assert type(result.x) is numpy.ndarray
        return k * len(calls)

    assert ax.grad(run)(1.0) == run(1.0)


def test_results_keep_their_types_and_guesses_have_no_derivative():
    def f(k, guess):
        seen = []
        result = optimize.minimize(lambda x: (x[0] - k) ** 2, [guess], callback=seen.append)
        about = optimize.root_scalar(lambda x: x - k, bracket=(guess, 9))
        assert type(result) is optimize.OptimizeResult and result.success and seen
        assert type(about) is optimize.RootResults and about.converged
        return result.x[0] + about.root

    close(ax.grad(f, (0, 1))(2.0, 1.0), [2, 0])


def rosenbrock(x, k):
    return (k - x[0]) ** 2 + 100 * (x[1] - x[0] ** 2) ** 2


def least(f, start, **options):
    return optimize.minimize(f, start, **options).x[0]


UNSOLVED = {
    "out of steps": lambda k: optimize.brentq(lambda x: x**3 - k, 0, 9, maxiter=2, **QUIET),
    "no root": lambda k: optimize.fsolve(lambda x: x**2 + k, 1.0)[0],
    "no root, by least squares": lambda k: optimize.root(lambda x: x**2 + k, 1.0, method="lm").x[0],
    "a step": lambda k: optimize.brentq(lambda x: ax.sign(x - k) + 0.5, 0, 3.3),
    "a jump": lambda k: optimize.brentq(lambda x: x - k + (0.01 if x > k else -0.01), 0, 3.3),
    "a kink": lambda k: least(lambda x: abs(x[0] - k) + x[0] ** 2 / 9, [3.1], method="Nelder-Mead"),
    "stopped": lambda k: least(rosenbrock, [-1, 2], args=k, options={"maxiter": 3}),
    "stopped, from a guess": lambda k: least(rosenbrock, [k, 3], args=1, options={"maxiter": 3}),
    "too flat to start": lambda k: least(lambda x: 1e-12 * (x[0] - k) ** 2, [3.0]),
    "a fit": lambda k: optimize.least_squares(lambda x: ax.exp(x) - k, 5.0, max_nfev=2).x[0],
    "an array": lambda k: optimize.newton(lambda x: x**2 - k * ax.array([2, -1]), [1.1, 1.1])[0],
}
SINGULAR = {
    "a double root": lambda k: optimize.newton(lambda x: (x - k) ** 2, 2.0, maxiter=200),
    "one that rounds to zero": lambda k: optimize.newton(
        lambda x: x * x - 2 * x + k, 1 + 1e-9, lambda x: 1
    ),
    "a flat direction": lambda k: least(lambda x: (0.3 * x[0] + 0.7 * x[1] - k) ** 2, [0, 0]),
    "a circle": lambda k: least(lambda x: (x @ x - k) ** 2, [1, 2]),
    "a quartic": lambda k: least(lambda x: (x[0] - k) ** 4, [3]),
    "a product": lambda k: optimize.least_squares(lambda p: p[0] * p[1] * TIMES - k, [1, 2]).x[0],
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", UNSOLVED)
def test_what_is_no_solution_is_refused(name):
    with pytest.raises(RuntimeError, match=r"scipy\.optimize\.\w+ did not converge"):
        ax.grad(UNSOLVED[name])(1.0)


@pytest.mark.parametrize("name", SINGULAR)
def test_a_singular_solution_is_refused(name):
    with pytest.raises(numpy.linalg.LinAlgError, match=r"scipy\.optimize\.\w+: .* singular"):
        ax.grad(SINGULAR[name])(1.0)


@pytest.mark.parametrize(
    "root",
    [
        lambda k: optimize.brentq(lambda x: (x - k) ** 3, 0, 3.3, maxiter=500),
        lambda k: optimize.brentq(lambda x: x**3 - (k - 1), -1, 1),
        lambda k: optimize.root_scalar(lambda x: x**3 - (k - 1), bracket=(-1, 1)).root,
    ],
)
def test_a_singular_root_is_not_taken_for_a_bad_bracket(root):
    def with_a_fallback(k):
        try:
            return root(k)
        except ValueError:
            return 0.0

    with pytest.raises(RuntimeError, match=r"scipy\.optimize\.\w+: .* singular"):
        ax.grad(with_a_fallback)(1.0)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_formula_may_divide_by_zero_right_on_its_root():
    def root(k):
        return optimize.bisect(lambda x: 1 / (1 + 1 / (x - 2 * k)), 1.3, 3.2)

    close(ax.grad(root)(1.0), 2)
    close(ax.jacfwd(root)(1.0), 2)


def precision_loss(k):
    def slope(x):
        return ax.grad(rosenbrock)(x, k) + 1e-9

    result = optimize.minimize(lambda x: 50 + rosenbrock(x, k), [-1, 2], jac=slope, tol=1e-30)
    assert result.status == 2
    return result.x[1]


def badly_scaled(k):
    def f(x):
        return [1e-12 * (1e9 * x[0] + 1e-9 * x[1] - 3 * k), 1e12 * (1e9 * x[0] - 1e-9 * x[1] + k)]

    return optimize.fsolve(f, [1e-9, 2e9])[1] / 1e9


def piecewise(t, height):
    out = numpy.zeros_like(t)
    out[t > 1] = height
    return out


def beside_a_bound(k, method):
    def f(x):
        return (x[0] + 1) ** 2 + x[0] ** 2.5 + (x[1] - 2 * k) ** 2 + x[0] * x[1]

    return optimize.minimize(f, [1, 1], method=method, bounds=[(0, 3), (0, 3)]).x.sum()


HARD = {
    "precision loss": precision_loss,
    "bad scaling": badly_scaled,
    "a root at zero": lambda k: optimize.fsolve(lambda x: ax.sin(x) - 2 * (k - 1), 0.3)[0],
    "a far root": lambda k: optimize.brentq(lambda x: ax.tanh(x - 1e9 - 2 * k), 1e9, 1e9 + 5),
    "float32": lambda k: optimize.brentq(lambda x: x * x - 4 * k.astype("f4") ** 2, 0, 3),
    "many elements": lambda k: optimize.newton(lambda x: x * x - 4 * k * k, numpy.ones(50_000))[7],
    "many coupled": lambda k: optimize.fsolve(lambda x: x + x[-1] - 4 * k, numpy.ones(40))[0],
    "a buffer": lambda k: optimize.curve_fit(piecewise, TIMES, 2 * k + 0 * TIMES)[0][0],
    "a fixed variable": lambda k: least(lambda x: x @ x, [2, 1], bounds=[(2 * k, 2 * k), (-1, 1)]),
    "a linear objective": lambda k: optimize.fminbound(lambda x: -x, 0, 2 * k),
    "just inside": lambda k: least(lambda x: (x[0] - 2 * k) ** 2, [1], bounds=[(0, 2.001)]),
    "a Bounds": lambda k: least(lambda x: x @ x, [3], bounds=optimize.Bounds(2 * k, 4)),
    "a LinearConstraint": lambda k: least(
        lambda x: x @ x, [3, 3], constraints=optimize.LinearConstraint([1, 1], 4 * k)
    ),
    "a bound twice": lambda k: least(
        lambda x: (x[0] - 2 * k) ** 2 + x[1],
        [1, 1],
        bounds=[(0, 3)] * 2,
        constraints={"type": "ineq", "fun": lambda x: x},
    ),
    "on a bound": lambda k: beside_a_bound(k, "L-BFGS-B"),
    "near a bound": lambda k: beside_a_bound(k, "Powell"),
    "behind a barrier": lambda k: beside_a_bound(k, "trust-constr"),
}


@slow
@pytest.mark.parametrize("name", HARD)
def test_a_hard_solution_is_not_refused(name):
    with warnings.catch_warnings(action="ignore"):
        close(ax.grad(HARD[name])(1.0), 2, 1e-5)


def test_bad_input_gets_scipys_error():
    with pytest.raises(ValueError, match="different signs"):
        ax.grad(lambda k: optimize.brentq(lambda x: x + k, 0, 1))(1.0)


@slow
@pytest.mark.parametrize("seed", range(4))
def test_bounds_hold_tiny_unknowns(seed):
    rng = numpy.random.default_rng(seed)
    a, b = rng.normal(size=(20, 5)), rng.normal(size=20)
    x = optimize.nnls(a, b)[0]
    close(ax.jacfwd(lambda k: 1e9 * optimize.nnls(1e9 * a, k * b)[0])(1.0), x, 1e-8)


@slow
def test_a_root_in_the_right_side_of_an_ode():
    def end(k):
        def slope(t, y):
            return [-optimize.brentq(lambda z: z**3 - (k * y[0]) ** 3, 0, 3)]

        return integrate.solve_ivp(slope, (0, 0.2), [1.0], rtol=1e-6).y[0, -1]

    close(ax.grad(end)(1.0), -0.2 * math.exp(-0.2), 1e-5)


@slow
@pytest.mark.parametrize("method", ["L-BFGS-B", "SLSQP", "trust-constr"])
def test_the_gradient_at_a_bound_has_its_derivative(method):
    def slope(k):
        found = optimize.minimize(lambda x: k * (x[0] - 1) ** 2, [-1], (), method, bounds=[(-2, 0)])
        return found.get("grad", found.jac)[0]

    with warnings.catch_warnings(action="ignore"):
        close(ax.grad(slope)(1.0), slope(1.0), 1e-6)  # it is proportional to k


@slow
@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B"])
def test_an_estimated_hessian_is_no_constant(method):
    def fit(k):
        found = optimize.minimize(lambda x: k * (x[0] - k) ** 2, [0.3], method=method)
        inverse = found.hess_inv if method == "BFGS" else found.hess_inv.todense()
        return found.x[0], numpy.sqrt(numpy.diag(inverse))[0]

    close(ax.grad(fit, has_aux=True)(2.0), [1, 0.5], 1e-5)
    close(ax.hessian(lambda k: fit(k)[0] ** 2)(2.0), 2)
    with ax.debug_nans():
        close(ax.jacfwd(lambda k: optimize.minimize(lambda x: (x[0] - k) ** 2, 0).x)(2.0), [1])
    with pytest.raises(TypeError, match="hess_inv"):
        ax.grad(lambda k: fit(k)[1])(2.0)
    assert numpy.isnan(ax.jacfwd(fit)(2.0)[1])


@slow
@pytest.mark.parametrize("name", ["fsolve", "least_squares", "minimize", "fmin_tnc"])
def test_what_the_function_stores_follows_the_solution(name):
    def stored(k):
        state = {}

        def f(x):
            state["load"] = k * x[0]
            return x**2 - k if name in ("fsolve", "least_squares") else (x[0] ** 2 - k) ** 2

        options = {"approx_grad": True, "disp": 0} if name == "fmin_tnc" else {}
        getattr(optimize, name)(f, [1.5], **options)
        return state["load"]

    close(ax.grad(stored)(4.0), 3, 1e-4)
