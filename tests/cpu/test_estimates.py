"""The vector loops of some transcendental functions give the scalar ones' bits and warnings."""

import platform

import numpy
import pytest
import scipy.special

import arrayx as ax
from arrayx_backends.cpu._kernels import Elementwise
from arrayx_signatures.core._native import calls_to_numpy
from checks import agrees

FUNCTIONS = {
    "sin": (ax.sin, numpy.sin, "d"),
    "cos": (ax.cos, numpy.cos, "d"),
    "exp": (ax.exp, numpy.exp, "d"),
    "erf": (ax.special.erf, scipy.special.erf, "f"),
    "expit": (ax.special.expit, scipy.special.expit, "f"),
}


def test_the_estimates_are_in_use():
    """Where the processor has AVX2 and FMA, and NumPy's own loop is scalar."""
    features = numpy._core._multiarray_umath.__cpu_features__
    if not (features.get("AVX2") and features.get("FMA3") and platform.libc_ver()[0] == "glibc"):
        pytest.skip("the vector loops need glibc, AVX2 and FMA")
    for name in FUNCTIONS.keys() - ({"sin", "cos", "exp"} if features["AVX512F"] else set()):
        ours, theirs, dtype = FUNCTIONS[name]
        x, before = ax.ones(100_000, dtype), calls_to_numpy()
        ours(x)
        assert calls_to_numpy() == before and Elementwise(theirs).estimates(dtype), name


def hard_values(dtype):
    rng = numpy.random.default_rng(0)
    spread = [rng.uniform(-scale, scale, 100_000) for scale in (1e-3, 0.8, 5, 90, 750, 3e6)]
    multiples = [numpy.arange(-3000, 3000) * unit for unit in (numpy.pi / 4, numpy.log(2) / 2)]
    any_bits = numpy.frombuffer(rng.bytes(400_000), dtype)
    ends = numpy.tile([0.0, -0.0, numpy.inf, -numpy.inf, numpy.nan, 1, 2, 3, 4, 5, 6, 7], 50)
    parts = [*spread, *multiples, ends, numpy.zeros(3000)]
    return numpy.concatenate([*(part.astype(dtype) for part in parts), any_bits[:-1]])


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("step", [1, -1, 3])
def test_bits(name, step):
    ours, theirs, dtype = FUNCTIONS[name]
    x = hard_values(dtype)[::step]
    with numpy.errstate(all="ignore"):
        want, in_place = theirs(x), ax.array(x)
        want_in_place = theirs(numpy.array(x))
        assert numpy.asarray(ours(ax.asarray(x))).tobytes() == want.tobytes()
        assert ours(in_place, out=in_place).tobytes() == want_in_place.tobytes()


@pytest.mark.parametrize("name", ["sin", "cos", "exp"])
@pytest.mark.parametrize("odd_one", [0.0, 1e-200, 1e-320, -745.0, 710.0, numpy.inf, numpy.nan])
def test_floating_point_errors(name, odd_one):
    a = numpy.linspace(-3, 3, 100)
    a[37] = odd_one
    with numpy.errstate(all="raise"):
        agrees(f"np.{name}(a)", a=a)


@pytest.mark.parametrize("name", ["gammaln", "ndtri", "logit", "psi", "xlogy", "gammainc", "iv"])
@pytest.mark.parametrize("dtype", "fd")
def test_special_functions_on_threads(name, dtype):
    x = numpy.random.default_rng(0).uniform(-1, 3, 70_000).astype(dtype)
    operands = [x, x[::-1]][: getattr(scipy.special, name).nin]
    got = getattr(ax.special, name)(*map(ax.asarray, operands))
    assert got.tobytes() == getattr(scipy.special, name)(*operands).tobytes()


def test_special_functions_report_errors_when_asked():
    with scipy.special.errstate(domain="raise"), pytest.raises(scipy.special.SpecialFunctionError):
        ax.special.ndtri(ax.linspace(0.5, 2, 100_000))
