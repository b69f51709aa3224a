"""Shortcuts for casts, arithmetic and layers in half precision give ml_dtypes' and NumPy's bits."""

import numpy
import pytest
from ml_dtypes import bfloat16

import arrayx as ax
from arrayx import nn
from arrayx_backends import cpu
from arrayx_signatures.core._native import calls_to_numpy
from checks import outcome, same

pytestmark = pytest.mark.parametrize("dtype", [bfloat16, numpy.float16])

PATTERNS = numpy.arange(1 << 16, dtype="u2")
HAS_KERNELS = cpu.multiply_into(*numpy.ones((3, 2, 2), "e")) is not NotImplemented


def has_same_bits(statement, is_shortcut=True, **arrays):
    """The statement leaves its result in `c`."""
    found = []
    for np in (ax, numpy):
        scope = {name: np.array(array) for name, array in arrays.items()} | {"np": np}
        before = calls_to_numpy()
        failure, warned = outcome(exec, statement, scope)
        assert failure is None
        assert calls_to_numpy() == before or not (is_shortcut and HAS_KERNELS), statement
        c = numpy.asarray(scope["c"])
        found.append((c.dtype, c.shape, c.strides, warned, c.tobytes()))
    assert found[0][:-1] == found[1][:-1], statement
    assert (found[0][-1] == found[1][-1]) is True, statement


def test_every_value_widens(dtype):
    a = PATTERNS.view(dtype)
    for statement in ["c = a.astype('f')", "c = a[::-3].astype('f')", "c = a[:7].astype('f')"]:
        has_same_bits(statement, a=a)
    has_same_bits("c = a[:9000].astype('f')", a=a)  # no NaN
    for index in (0x3C01, 0x7FFF, 0xFF81):
        has_same_bits(f"c[...] = a[{index}]", is_shortcut=False, a=a, c=a[:9])
    has_same_bits("c[...] = a", a=a, c=numpy.zeros((3, len(a)), "f"))


def test_rounding_at_and_around_every_tie(dtype):
    lower = [0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001, 0xFFFF]
    a = (PATTERNS.astype("u4")[:, None] << 16 | numpy.array(lower, "u4")).view("f")
    for part in ["", ".T", "[:, 3]", "[15000:16000]"]:
        has_same_bits(f"c = a{part}.astype(b.dtype)", a=a, b=numpy.ones(1, dtype))


@pytest.mark.parametrize("symbol", "+-*/")
def test_arithmetic_on_every_value(dtype, symbol):
    a = PATTERNS.view(dtype)
    with numpy.errstate(all="ignore"):
        special = numpy.array([0, -0.0, 1, numpy.inf, -numpy.inf, numpy.nan, -numpy.nan], dtype)
    b = numpy.random.default_rng(0).permutation(a)
    for statement in "c = a ? b; c = a[:77] ? b[1:78]; c = a[::2] ? b[::-2]; a ?= b\nc = a".split(
        ";"
    ):
        has_same_bits(statement.strip().replace("?", symbol), a=a, b=b)
    has_same_bits(f"c = a {symbol} b", a=a, b=special[:, None])
    has_same_bits(f"c = b {symbol} a", a=a, b=special[:, None])
    has_same_bits(f"c = a {symbol} b", a=special, b=special[:, None])
    has_same_bits(f"c = a {symbol} b", a=a[9000:20000], b=numpy.linspace(1, 2, 11000, dtype="f"))
    wide = numpy.linspace(1e-3, 1e5, 11000, dtype="f").reshape(-1, 4)
    for view in ["", "[:, :3]", ".T[::-1]"]:
        has_same_bits(f"a = c{view}; a {symbol}= b{view}", c=a[9000:20000].reshape(-1, 4), b=wide)
    for number in ["0.1", "257", "a.dtype.type(3)"]:
        has_same_bits(f"c = a {symbol} {number}", a=a[9000:20000])
        has_same_bits(f"c = {number} {symbol} a", a=a[9000:20000].reshape(1, -1)[0, 0, ...])
    for number in ["1.003906251", "2**24 + 2**16 + 1", "1e39", "1e-50", "2j", "np.float64(3)"]:
        has_same_bits(f"c = a {symbol} ({number})", is_shortcut=False, a=a[9000:20000])


@pytest.mark.parametrize(
    "expression",
    """-a; a.copy(); a.T.copy(); a[i]; a[m]; a.T.reshape(-1); np.concatenate([a, a], 1)
    np.where(m, a, a[0]); np.zeros_like(a); np.ones((3, 4), a.dtype); np.zeros(99999, a.dtype.type)
    np.ops['scale'](a, a[0]) if np.__name__ == 'arrayx' else a.astype('f') * a[0]""".replace(
        "\n", ";"
    ).split(";"),
)
def test_other_shortcuts(dtype, expression):
    a = numpy.random.default_rng(0).normal(size=(300, 300)).astype(dtype)
    has_same_bits(f"c = {expression}", a=a, i=numpy.array([3, -1]), m=a > 0)


def test_the_gradient_of_a_product_is_zero_against_any_factor(dtype):
    g = numpy.array([0, -0.0, 0.3, numpy.inf], dtype).repeat(len(PATTERNS)).reshape(4, -1)
    factors = numpy.tile(PATTERNS.view(dtype), (4, 1))
    with numpy.errstate(all="ignore"):
        got = ax.vjp(lambda x: x * ax.array(factors), ax.ones(g.shape, dtype))[1](ax.array(g))[0]
        want = numpy.where((g == 0) | (factors == 0), 0, g * factors).astype("f")
        assert got.dtype == dtype
        same(got.astype("f"), want)


def test_swapped_bytes_and_sums_are_left_to_numpy(dtype):
    a = numpy.random.default_rng(0).normal(size=(300, 300)).astype(dtype)
    for expression in ["a.sum(0)", "a.max(1)", "a.cumsum(1)", "a.argmax(1)", "a.mean()", "a > 0"]:
        has_same_bits(f"c = {expression}", is_shortcut=False, a=a)
    swapped = a.view(a.dtype.newbyteorder())
    has_same_bits("c = a.astype('f')", is_shortcut=False, a=swapped)


LAYERS = {
    "silu": lambda x, w: nn.silu(x),
    "gelu of columns": lambda x, w: nn.gelu(x[..., ::2].T),
    "softmax": lambda x, w: nn.softmax(x, -1),
    "softmax of columns": lambda x, w: nn.log_softmax(x, 1),
    "rms_norm": lambda x, w: nn.rms_norm(x, x.shape[-1:], w, 1e-5),
    "layer_norm": lambda x, w: nn.layer_norm(x, x.shape[-1:], w, w[::-1]),
    "group_norm": lambda x, w: nn.group_norm(x, 5, w[:50], w[50:100]),
}


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_that_of_float32_rounded_once(dtype, name):
    rng, layer = numpy.random.default_rng(0), LAYERS[name]
    x, w = (ax.array(rng.normal(size=shape).astype(dtype)) for shape in [(7, 50, 130), 130])
    y, wide = layer(x, w), x.astype("f")
    same(y, numpy.asarray(layer(wide, w.astype("f"))).astype(dtype))
    if "softmax" not in name:  # whose gradient starts from the rounded result
        want = ax.vjp(lambda x: layer(x, w.astype("f")), wide)[1](y.astype("f"))[0]
        same(ax.vjp(lambda x: layer(x, w), x)[1](y)[0], numpy.asarray(want).astype(dtype))
