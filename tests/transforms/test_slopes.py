"""Every pointwise rule against mpmath, over the whole range of each dtype."""

import functools
import itertools
import math

import mpmath
import numpy
import pytest
from mpmath import mp, mpf

import arrayx as ax
from arrayx import special
from arrayx_grad._tape import RULES
from checks import close

INF = numpy.inf
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def density(x):
    return mp.exp(-x * x / 2) / mp.sqrt(2 * mp.pi)


def erfcx(x):
    return mp.hyperu(0.5, 0.5, x * x) / mp.sqrt(mp.pi) if x > 50 else mp.exp(x * x) * mp.erfc(x)


def erfcinv(y):
    start = float(ax.special.erfcinv(float(y)))
    return mp.findroot(lambda x: mp.log(mp.erfc(x) / y), start, verify=False, tol=1e-60)


def log_ndtr_slope(x):
    return mp.sqrt(2 / mp.pi) / erfcx(-x / mp.sqrt(2))


def ive_slope(v, x):
    return (mp.besseli(v + 1, x) + (v / x - mp.sign(x)) * mp.besseli(v, x)) * mp.exp(-abs(x))


def gamma_density(a, x):
    return mp.exp((a - 1) * mp.log(x) - x - mp.loggamma(a))


def beta_density(a, b, x):
    return x ** (a - 1) * (1 - x) ** (b - 1) / mp.beta(a, b)


def student_density(df, t):
    return (1 + t * t / df) ** (-(df + 1) / 2) / mp.sqrt(df) / mp.beta(df / 2, 0.5)


def psi_gap(a, b):
    return mp.psi(0, a) - mp.psi(0, a + b)


ANY, POSITIVE, UNIT = (-INF, INF), (0, INF), (-1, 1)
# The domain of each operand, and the slope in each that has one.
SLOPES = {
    "positive": ([ANY], lambda x: 1),
    "negative": ([ANY], lambda x: -1),
    "reciprocal": ([ANY], lambda x: -1 / x**2),
    "square": ([ANY], lambda x: 2 * x),
    "sqrt": ([POSITIVE], lambda x: 1 / (2 * mp.sqrt(x))),
    "cbrt": ([ANY], lambda x: 1 / (3 * mp.cbrt(x * x))),
    "exp": ([ANY], mp.exp),
    "exp2": ([ANY], lambda x: 2**x * mp.ln2),
    "expm1": ([ANY], mp.exp),
    "log": ([POSITIVE], lambda x: 1 / x),
    "log2": ([POSITIVE], lambda x: 1 / (x * mp.ln2)),
    "log10": ([POSITIVE], lambda x: 1 / (x * mp.ln10)),
    "log1p": ([(-1, INF)], lambda x: 1 / (1 + x)),
    "sin": ([ANY], mp.cos),
    "cos": ([ANY], lambda x: -mp.sin(x)),
    "tan": ([ANY], lambda x: mp.sec(x) ** 2),
    "arcsin": ([UNIT], lambda x: 1 / mp.sqrt(1 - x * x)),
    "arccos": ([UNIT], lambda x: -1 / mp.sqrt(1 - x * x)),
    "arctan": ([ANY], lambda x: 1 / (1 + x * x)),
    "sinh": ([ANY], mp.cosh),
    "cosh": ([ANY], mp.sinh),
    "tanh": ([ANY], lambda x: mp.sech(x) ** 2),
    "arcsinh": ([ANY], lambda x: 1 / mp.sqrt(1 + x * x)),
    "arccosh": ([(1, INF)], lambda x: 1 / mp.sqrt(x * x - 1)),
    "arctanh": ([UNIT], lambda x: 1 / (1 - x * x)),
    **dict.fromkeys(("deg2rad", "radians"), ([ANY], lambda x: mp.pi / 180)),
    **dict.fromkeys(("rad2deg", "degrees"), ([ANY], lambda x: 180 / mp.pi)),
    "add": ([ANY, ANY], lambda x, y: 1, lambda x, y: 1),
    "subtract": ([ANY, ANY], lambda x, y: 1, lambda x, y: -1),
    "multiply": ([ANY, ANY], lambda x, y: y, lambda x, y: x),
    "divide": ([ANY, ANY], lambda x, y: 1 / y, lambda x, y: -x / y**2),
    "hypot": ([ANY, ANY], lambda x, y: x / mp.hypot(x, y), lambda x, y: y / mp.hypot(x, y)),
    "arctan2": ([ANY, ANY], lambda x, y: y / (x * x + y * y), lambda x, y: -x / (x * x + y * y)),
    **dict.fromkeys(
        ("power", "float_power"),
        ([POSITIVE, (-1e6, 1e6)], lambda x, y: y * x ** (y - 1), lambda x, y: x**y * mp.log(x)),
    ),
    "remainder": ([ANY, ANY], lambda x, y: 1, lambda x, y: -mp.floor(x / y)),
    "fmod": ([ANY, ANY], lambda x, y: 1, lambda x, y: -int(x / y)),
    "copysign": ([ANY, ANY], lambda x, y: mp.sign(x * y), lambda x, y: 0),
    "logaddexp": ([ANY, ANY], lambda x, y: mp.sigmoid(x - y), lambda x, y: mp.sigmoid(y - x)),
    "logaddexp2": (
        [ANY, ANY],
        lambda x, y: mp.sigmoid((x - y) * mp.ln2),
        lambda x, y: mp.sigmoid((y - x) * mp.ln2),
    ),
    **dict.fromkeys(
        ("maximum", "fmax"),
        ([ANY, ANY], lambda x, y: (1 + mp.sign(x - y)) / 2, lambda x, y: (1 - mp.sign(x - y)) / 2),
    ),
    **dict.fromkeys(
        ("minimum", "fmin"),
        ([ANY, ANY], lambda x, y: (1 - mp.sign(x - y)) / 2, lambda x, y: (1 + mp.sign(x - y)) / 2),
    ),
    "special.erf": ([ANY], lambda x: 2 * mp.exp(-x * x) / mp.sqrt(mp.pi)),
    "special.erfc": ([ANY], lambda x: -2 * mp.exp(-x * x) / mp.sqrt(mp.pi)),
    "special.erfcx": ([(-30, INF)], lambda x: 2 * x * erfcx(x) - 2 / mp.sqrt(mp.pi)),
    "special.erfinv": ([UNIT], lambda x: mp.sqrt(mp.pi) / 2 * mp.exp(erfcinv(1 - x) ** 2)),
    "special.erfcinv": ([(0, 2)], lambda x: -mp.sqrt(mp.pi) / 2 * mp.exp(erfcinv(x) ** 2)),
    "special.ndtr": ([ANY], density),
    "special.log_ndtr": ([(-INF, 50)], log_ndtr_slope),
    "special.ndtri": ([(0, 1)], lambda x: 1 / density(mp.sqrt(2) * erfcinv(2 * x))),
    "special.gamma": ([(-200, 200)], lambda x: mp.gamma(x) * mp.psi(0, x)),
    "special.rgamma": ([(-200, 200)], lambda x: -mp.rgamma(x) * mp.psi(0, x)),
    "special.gammaln": ([(-200, INF)], mp.digamma),
    "special.loggamma": ([POSITIVE], mp.digamma),
    "special.psi": ([(-200, INF)], lambda x: mp.psi(1, x)),
    "special.expit": ([ANY], lambda x: mp.sigmoid(x) * mp.sigmoid(-x)),
    "special.logit": ([(0, 1)], lambda x: 1 / (x * (1 - x))),
    "special.log_expit": ([ANY], lambda x: mp.sigmoid(-x)),
    "special.entr": ([POSITIVE], lambda x: -1 - mp.log(x)),
    "special.i0": ([(-1e3, 1e3)], lambda x: mp.besseli(1, x)),
    "special.i1": ([(-1e3, 1e3)], lambda x: mp.besseli(0, x) - mp.besseli(1, x) / x),
    "special.i0e": ([ANY], functools.partial(ive_slope, 0)),
    "special.i1e": ([ANY], functools.partial(ive_slope, 1)),
    "special.iv": ([(1e-3, 50), (0, 1e3)], None, lambda v, x: mp.besseli(v, x, derivative=1)),
    "special.ive": ([(1e-3, 50), POSITIVE], None, ive_slope),
    "special.betaln": ([POSITIVE, POSITIVE], psi_gap, lambda a, b: psi_gap(b, a)),
    "special.beta": (
        [(0, 1e6), (0, 1e6)],
        lambda a, b: mp.beta(a, b) * psi_gap(a, b),
        lambda a, b: mp.beta(a, b) * psi_gap(b, a),
    ),
    "special.gammainc": ([POSITIVE, POSITIVE], None, gamma_density),
    "special.gammaincc": ([POSITIVE, POSITIVE], None, lambda a, x: -gamma_density(a, x)),
    "special.betainc": ([(1e-9, 1e9)] * 2 + [(0, 1)], None, None, beta_density),
    "special.betaincc": ([(1e-9, 1e9)] * 2 + [(0, 1)], None, None, lambda *x: -beta_density(*x)),
    "special.stdtr": ([(1e-9, 1e9), (-1e9, 1e9)], None, student_density),
    "special.xlogy": ([ANY, POSITIVE], lambda x, y: mp.log(y), lambda x, y: x / y),
    "special.xlog1py": ([ANY, (-1, INF)], lambda x, y: mp.log1p(y), lambda x, y: x / (1 + y)),
    "special.rel_entr": ([POSITIVE] * 2, lambda x, y: mp.log(x / y) + 1, lambda x, y: -x / y),
    "special.kl_div": ([POSITIVE] * 2, lambda x, y: mp.log(x / y), lambda x, y: 1 - x / y),
}
# Their slopes are 0, 1 or a power of two, or they are private.
EXACT = """ceil prims.where floor floor_divide heaviside ldexp nextafter rint prims.round scale
share low_share snapshot spacing tanh_slope trunc unscale special.gammasgn
special.psi_derivative""".split()
# The relative error of SciPy's own values, from which these slopes are made.
INHERITED = {
    ("special.beta", "float32"): 1e-4,
    ("special.beta", "float64"): 1e-10,
    ("special.ive", "float64"): 1e-10,
}


def points(dtype, low, high, count):
    """Spread over every exponent, and closer together where most functions turn."""
    limits = numpy.finfo(dtype)
    sizes = [*numpy.geomspace(float(limits.tiny) * 3, float(limits.max) / 3, count)]
    sizes += [*numpy.geomspace(0.013, 790, count), *numpy.geomspace(1.1e3, 1.1e13, count // 3)]
    near_one = [1 + sign * float(limits.eps) * 4 for sign in (-1, 1)] * (count > 10)
    values = numpy.array([*sizes, *near_one], dtype)
    values = numpy.concatenate([values, -values])
    wide = values.astype(float)
    return values[(wide > low) & (wide < high) & ((wide > 0) | (wide % 1 != 0) | (wide < -200))]


def is_within_rounding(got, slope, point, limits, inherited):
    """Up to 64 rounding errors of the result, or 4 of an operand."""
    want, eps = slope(*point), mpf(float(limits.eps))
    if abs(want) > float(limits.max) / 4:
        return abs(got) > float(limits.max) / 8
    allowed = (64 if limits.bits > 16 else 4) * eps * abs(want) + 8 * float(limits.tiny)
    # A slope that is worked out from the output inherits its error, times its logarithm.
    allowed *= 1 + min(abs(mp.log(abs(want))), 750) / 8 if want else 1
    allowed += inherited * abs(want)
    if abs(got - want) <= allowed:
        return True
    nearby = [[*point[:k], x * (1 + 4 * eps), *point[k + 1 :]] for k, x in enumerate(point)]
    return abs(got - want) <= allowed + sum(abs(slope(*other) - want) for other in nearby)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", SLOPES)
def test_slope(name, dtype):
    op, limits, (domains, *slopes) = ax.ops[name], numpy.finfo(dtype), SLOPES[name]
    axes = [points(dtype, *domain, 18 if len(domains) == 1 else 4) for domain in domains]
    operands = [numpy.array(column) for column in zip(*itertools.product(*axes), strict=True)]
    value = numpy.asarray(op(*operands))
    # A slope need not be right where the value itself is out of range.
    is_usable = numpy.isfinite(value) & ((abs(value) >= limits.tiny) | (len(domains) == 1))
    is_usable |= "gammainc" in name
    inherited = INHERITED.get((name, dtype), 0)
    operands, wrong = [x[is_usable] for x in operands], []
    for position, slope in enumerate(slopes):
        if slope is None:
            continue

        def f(x, position=position):
            return op(*operands[:position], x, *operands[position + 1 :])

        x = operands[position]
        backward = ax.grad(lambda x, f=f: f(x).sum())(x)
        forward = ax.jvp(f, (x,), (numpy.ones_like(x),))[1].astype(dtype)
        numpy.testing.assert_allclose(forward, backward, 16 * limits.eps, 8 * limits.tiny)
        for got, *point in zip(backward.tolist(), *[x.tolist() for x in operands], strict=True):
            # A difference of large terms needs as many more digits as they have.
            with mpmath.workdps(30 + 2 * int(max(abs(numpy.log10(numpy.abs(point)))))):
                if not is_within_rounding(got, slope, [*map(mpf, point)], limits, inherited):
                    wrong.append((position, point, got, float(slope(*map(mpf, point)))))
    assert wrong == [] and len(operands[0]) > 5


def test_every_pointwise_rule_is_swept():
    RULES.load_all()
    pointwise = {name for name, rule in RULES.items() if rule.is_pointwise and name in ax.ops}
    assert pointwise == {*SLOPES, *EXACT}


@pytest.mark.parametrize(
    ("f", "x", "want"),
    [
        (lambda x: special.gammainc(2.0, x), 0.0, 1),
        (lambda x: special.gammainc(1.0, x), 0.0, -1),
        (lambda x: special.gammaincc(30.0, x), 0.0, 0),
        (lambda x: special.gammainc(1e6 + 1, x), 1e6, 0),
        (special.log_ndtr, -1e9, -1),
        (special.log_ndtr, numpy.float32(-1e4), -1),
        (special.erfcx, 1e5, 2e-15 / math.sqrt(math.pi)),
        (lambda a: special.betaln(a, 2.0), 1e9, 2e-18),
        (special.i0e, 1e8, 0.75e-20 / math.sqrt(2 * math.pi)),
        (ax.tanh, 30.0, -8 * math.exp(-60)),
        (ax.tanh, -800.0, 0),
        (ax.tanh, numpy.float32(1e-8), -2e-8),
    ],
)
def test_curvature_at_the_ends(f, x, want):
    close(ax.grad(ax.grad(f))(x), want, 1e-5, 1e-18 * (want == 0))
    close(ax.hessian(f)(x), want, 1e-5, 1e-18 * (want == 0))


def test_slopes_at_large_arguments_in_single_precision():
    single = numpy.float32
    close(ax.grad(special.erfcx)(single(1e4)), -1e-8 / math.sqrt(math.pi), 1e-5, 0)
    close(ax.grad(special.betaln)(single(1e7), single(2)), -2e-7, 1e-5, 0)
    for x in single([1e7, 1.0004e7, 0.999e7]):
        with mpmath.workdps(40):
            want = float(gamma_density(mpf(1e7), mpf(float(x))))
        close(ax.grad(lambda x: special.gammainc(single(1e7), x))(x), want, 1e-5, 0)


@pytest.mark.parametrize("op", [ax.maximum, ax.minimum])
def test_a_nan_gets_the_slope_as_it_is_the_result(op, tier):
    x, y = numpy.array([[numpy.nan, 2, numpy.nan], [2, numpy.nan, numpy.nan]])
    slopes = ax.jit(ax.grad(lambda x, y: op(x, y).sum(), (0, 1)))(x, y)
    close(slopes, [[1, 0, 0.5], [0, 1, 0.5]])


def test_a_scaled_loss_keeps_small_half_precision_slopes():
    slope = ax.grad(lambda x: 1024 * ax.arctan(x))(numpy.float16(1000))
    close(slope, 1024 / (1 + 1e6), 1e-3, 0)


def test_a_short_integer_exponent_stays_an_integer():
    close(ax.grad(lambda x: ax.ldexp(x, numpy.int16([3])).sum())(numpy.float16([1])), [8])
