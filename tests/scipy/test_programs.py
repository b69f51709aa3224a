"""Small programs that call SciPy through its own modules, under each transform."""

import math

import numpy
import pytest
from scipy import integrate, interpolate, linalg, ndimage, optimize, signal, sparse, stats
from scipy.sparse.linalg import factorized, spsolve

import arrayx as ax
from checks import close

DATA = numpy.array([0.3, -1.2, 0.8, 2.0])
TIMES = numpy.linspace(0.0, 1.0, 9)
STIFFNESS = 3 * numpy.eye(4) - numpy.eye(4, k=1) - numpy.eye(4, k=-1)
TIGHT = {"rtol": 1e-10, "atol": 1e-12}


def likelihood(s):
    return stats.norm.logpdf(DATA, 0.1, s).sum() + stats.norm.cdf(1 / s)


def compliance(k):
    rows, columns = numpy.nonzero(STIFFNESS)
    entries = STIFFNESS[rows, columns] + k * (rows == columns)
    return DATA @ spsolve(sparse.coo_matrix((entries, (rows, columns)), shape=(4, 4)).tocsc(), DATA)


def evidence(noise):
    factor = linalg.cholesky(STIFFNESS + noise * numpy.eye(4), lower=True)
    return DATA @ linalg.cho_solve((factor, True), DATA)


def infected(beta):
    def sir(t, y):
        return [-beta * y[0] * y[1], beta * y[0] * y[1] - 0.2 * y[1]]

    return integrate.solve_ivp(sir, (0, 5), [0.9, 0.1], **TIGHT).y[1, -1]


def kepler(e):
    return optimize.brentq(lambda x: x - e * ax.sin(x) - 1, 0, 3)


def blurred(k):
    filtered = signal.convolve(numpy.sin(k * TIMES), DATA, mode="same")
    return ax.sum(ndimage.gaussian_filter(filtered, 1.0) ** 2)


def noise(s):
    return ax.mean(ax.random.default_rng(0).normal(1.0, s, 50) ** 2)


def sylvester(k):
    return linalg.solve_sylvester(k * STIFFNESS, STIFFNESS, STIFFNESS)[0, 0]


def time_steps(k):
    laplacian, one = sparse.csr_matrix(STIFFNESS), sparse.eye(4)
    solve, u = factorized((one + k * laplacian).tocsc()), DATA
    for _ in range(5):
        u = solve((one - 0.1 * k * laplacian) @ u)
    return u @ u


def best_fit(k):
    def surprise(p):
        return -stats.norm.logpdf(k * DATA, p[0], numpy.exp(p[1])).sum()

    return optimize.minimize(surprise, [0, 0], jac="3-point", tol=1e-10).x.sum()


def shooting(k):
    def miss(speed):
        swing = integrate.solve_ivp(
            lambda t, y: [y[1], -k * math.sin(y[0])], (0, 1), [0, speed], **TIGHT
        )
        return swing.y[0, -1] - 0.5

    return optimize.brentq(miss, 0, 2)


def area_under_a_spline(k):
    spline = interpolate.CubicSpline(TIMES, numpy.cos(k * TIMES))
    return integrate.quad(lambda t: spline(t) ** 2, 0, k, points=TIMES[1:6])[0]


QUICK = [likelihood, compliance, evidence, infected, kepler, blurred, noise, sylvester]
NESTED = [time_steps, best_fit, shooting, area_under_a_spline]


def difference(f, step=1e-4):
    return (float(f(0.7 + step)) - float(f(0.7 - step))) / (2 * step)


@pytest.mark.parametrize("f", [*QUICK, *(pytest.param(f, marks=pytest.mark.slow) for f in NESTED)])
def test_value_and_gradient(f):
    value, slope = ax.value_and_grad(f)(0.7)
    close(value, f(0.7))
    close(slope, difference(f), 1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("f", QUICK + NESTED)
def test_other_transforms(f):
    slope, points = ax.grad(f)(0.7), numpy.array([0.7, 0.6])
    close(ax.jvp(f, (0.7,), (1.0,))[1], slope)
    close(ax.jit(ax.grad(f))(0.7), slope)
    close(ax.vmap(ax.grad(f))(points)[0], slope)
    close(ax.grad(lambda ks: ax.vmap(f)(ks).sum())(points)[0], slope)
    close(ax.hessian(f)(0.7), difference(ax.grad(f)), 1e-4, 1e-6)
