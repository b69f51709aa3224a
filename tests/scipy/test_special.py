"""Special functions where finite differences cannot tell: tails, singular points and transforms."""

import os
import subprocess
import sys

import numpy
import pytest
import scipy.special as sc
from mpmath import mp, mpf

import arrayx as ax
from checks import close
from scipy_records import RECORDS

slow = pytest.mark.slow


def gammainc(a, x):
    """Less 1 in the right tail, which would otherwise need hundreds of digits."""
    return mp.gammainc(a, 0, x, True) if x < a else -mp.gammainc(a, x, mp.inf, True)


def betainc(a, b, x):
    if x * (b + 1) > (1 - x) * (a + 1):
        return -betainc(b, a, 1 - x)
    return x**a * (1 - x) ** b / a / mp.beta(a, b) * mp.hyp2f1(a + b, 1, a + 1, x)


def stdtr(df, t):
    density = mp.gammaprod([(df + 1) / 2], [df / 2]) / mp.sqrt(mp.pi * df)
    return t * density * mp.hyp2f1(0.5, (df + 1) / 2, 1.5, -t * t / df)


def voigt(x, sigma, gamma):
    if abs(sigma) < 1e-9:
        return (1j / mp.pi * (1 / mp.mpc(x, gamma) + sigma**2 / mp.mpc(x, gamma) ** 3)).real
    z = mp.mpc(x, gamma) / sigma / mp.sqrt(2)
    return (mp.exp(-z * z) * mp.erfc(-1j * z)).real / sigma / mp.sqrt(2 * mp.pi)


def spherical_jn(n, x):
    return x**n / mp.fac2(2 * n + 1) * mp.hyp0f1(n + 1.5, -x * x / 4)


# SciPy's function, mpmath's, and points. Floats vary, and integers do not.
EXACT = {
    "gammainc": (
        sc.gammainc,
        gammainc,
        [(1e-6, 1.01), (0.1, 1e-40), (1.0, 1.99), (2.5, 400.0), (30.0, 0.5), (1e4, 1.003e4)],
    ),
    "betainc": (
        sc.betainc,
        betainc,
        [(1e-4, 900.0, 1.1e-3), (0.5, 0.5, 0.999), (800.0, 900.0, 0.47), (3.0, 40.0, 0.9)],
    ),
    "stdtr": (sc.stdtr, stdtr, [(0.01, 3.0), (3.0, 0.0), (4.5, -70.0), (100.0, 0.5), (2e6, 3.0)]),
    "jv": (sc.jv, mp.besselj, [(0, 0.0), (1, 0.0), (2, 0.0), (3, -2.0)]),
    "spherical_jn": (sc.spherical_jn, spherical_jn, [(0, 0.0), (1, 0.0), (2, 0.0)]),
    "sici": (lambda x: sc.sici(x)[0], mp.si, [(0.0,)]),
    "dawsn": (sc.dawsn, lambda x: mp.sqrt(mp.pi) / 2 * mp.exp(-x * x) * mp.erfi(x), [(1e5,)]),
    "voigt": (sc.voigt_profile, voigt, [(1.0, 0.0, 0.5), (3.0, 0.02, 1.0), (0.5, 1.0, 0.0)]),
    "ellipk": (sc.ellipk, mp.ellipk, [(0.0,), (1e-9,), (1 - 1e-12,), (-1e8,)]),
    "ellipe": (sc.ellipe, mp.ellipe, [(0.0,), (1 - 1e-12,)]),
    "ellipkm1": (sc.ellipkm1, lambda p: mp.pi / 2 / mp.agm(1, mp.sqrt(p)), [(1e-100,), (1.0,)]),
    "ellipkinc": (sc.ellipkinc, mp.ellipf, [(0.0, 0.5), (numpy.pi / 2, 0.5), (1.0, 1.0)]),
    "ellipeinc": (sc.ellipeinc, mp.ellipe, [(5.0, 0.0), (1.0, 1.0)]),
    "ellipj": (
        lambda u, m: sc.ellipj(u, m)[2],
        lambda u, m: mp.ellipfun("dn", u, m).real,
        [(9.0, 0.0), (0.8, 0.999)],
    ),
    "lambertw": (lambda x: sc.lambertw(x).real, mp.lambertw, [(0.0,), (1e30,)]),
    "exprel": (sc.exprel, lambda x: mp.hyp1f1(1, 2, x), [(0.0,), (1e-9,), (-1e4,), (600.0,)]),
    "spence": (sc.spence, lambda x: mp.polylog(2, 1 - x), [(1.0,)]),
    "boxcox": (sc.boxcox, lambda x, p: mp.log(x) * mp.hyp1f1(1, 2, p * mp.log(x)), [(3.0, 0.0)]),
    "binom": (sc.binom, mp.binomial, [(2.0, 5.0), (2.0, -1.0), (1.0, 300.0)]),
    "poch": (sc.poch, mp.rf, [(0.0, 3.0), (-5.0, 2), (-1.0, 2.5)]),
}


@pytest.mark.parametrize("name", [pytest.param(n, marks=[slow] * (n != "gammainc")) for n in EXACT])
def test_two_derivatives_against_mpmath(name):
    function, exact, points = EXACT[name]
    for point in points:
        for k in (k for k, x in enumerate(point) if type(x) is float):
            with mp.workdps(70):
                step = mpf(10) ** -22 * (abs(point[k]) or 1)
                low, middle, high = (
                    exact(*[mpf(x) + (j == k) * side * step for j, x in enumerate(point)])
                    for side in (-1, 0, 1)
                )
                first, second = (high - low) / (2 * step), (high - 2 * middle + low) / step**2
            # A derivative that vanishes is found only to within rounding.
            floor = 1e-14 * float(abs(first / point[k])) if all(point) else 1e-15
            close(ax.grad(function, k)(*point), float(mp.re(first)), 1e-10, floor)
            close(ax.grad(ax.grad(function, k), k)(*point), float(mp.re(second)), 1e-8, floor)


def test_the_ends_of_a_support_do_not_move():
    close(ax.grad(lambda a: sc.gammainc(a, numpy.array([0, numpy.inf])).sum())(0.5), 0)
    close(ax.grad(lambda a: sc.betainc(a, 2 * a, numpy.array([0, 1])).sum())(0.2), 0)
    close(ax.grad(lambda a: sc.betaincinv(a, 2 * a, numpy.array([0, 1])).sum())(0.2), 0)
    close(ax.grad(sc.gammaincinv)(0.5, 0.0), 0)
    close(ax.grad(sc.stdtr)(3.0, -numpy.inf), 0)


@slow
@pytest.mark.parametrize(
    "name", "jv hankel1 airy ellipj lambertw spherical_jn zeta hyp2f1 betaincinv binom".split()
)
def test_transforms_devices_and_single_precision(name, quiet_fallback):
    case = RECORDS[f"special.{name}"][0]
    *others, x = case.args

    def loss(x):
        return sum(abs(part).sum() for part in ax.tree.leaves(case.function(*others, x)))

    slope, batch = ax.grad(loss), numpy.stack([x + 0.01, x + 0.02])
    want = numpy.stack([slope(each) for each in batch])
    close(ax.vmap(slope)(batch), want)
    close(ax.jit(slope)(batch[0]), want[0])
    close(ax.jacfwd(loss)(batch[0]), want[0])
    single = slope(batch[0].astype("f4"))
    assert single.dtype == "f4"
    close(single, want[0], 1e-4)
    moved = slope(ax.asarray(batch[0], device="pretend:0"))
    assert moved.device == "pretend:0"
    close(moved.to_device("cpu"), want[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda v: sc.kv(v, 2.0), "kv has no derivative in its argument 1"),
        (lambda b: sc.hyp2f1(1, b, 3, 0.5), "hyp2f1 has no derivative in its argument 2"),
        (lambda x: sc.jve(1, x + 1j).real, "jve has no derivative for complex"),
        (lambda x: sc.zeta(x), "zeta"),
        (lambda x: sc.ber(x), "ber"),
    ],
)
def test_what_has_no_derivative_is_refused(call, message):
    with pytest.raises(TypeError, match=message):
        ax.grad(call)(1.5)
    with pytest.raises(TypeError, match=message):
        ax.jvp(call, (1.5,), (1.0,))


def test_a_ufunc_takes_lists_outputs_and_labels():
    pandas = pytest.importorskip("pandas")

    def loss(x):
        out = ax.zeros(2)
        sc.jv(0, [x, 2 * x], out)
        return out.sum() + sc.j0(x * pandas.Series([3.0, numpy.nan])).sum()

    close(ax.grad(loss)(0.5), -sc.j1([0.5, 1, 1.5]) @ [1, 2, 3])
    assert ax.scipy.special.jv is sc.jv


@slow
def test_scipys_array_api_wrappers(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import arrayx as ax, numpy, scipy.special as sc\n"
        "assert ax.special.erf.nin == 1\n"
        "ax.grad(lambda x: x * sc.xlogy(numpy.ones(()), ax.stop_gradient(x)))(1.0)\n"
        "print(ax.grad(sc.erf)(0.0), ax.grad(lambda x: sc.ndtr(x) + sc.exprel(x))(0.0))\n"
    )
    environment = os.environ | {"SCIPY_ARRAY_API": "1"}
    printed = subprocess.check_output([sys.executable, script], env=environment, text=True)
    close([*map(float, printed.split())], [2 / numpy.pi**0.5, (2 * numpy.pi) ** -0.5 + 0.5])
