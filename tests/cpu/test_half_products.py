"""Products in half precision: their values, and that no weight is ever widened whole."""

import functools
import itertools
import operator
import tracemalloc

import numpy
import pytest
from ml_dtypes import bfloat16

import arrayx as ax
import llama
from arrayx import nn
from arrayx_backends.cpu import half_products
from arrayx_signatures.core._native import calls_to_numpy
from checks import agrees, same

HALVES = [bfloat16, numpy.float16]
MIXTURES = [(bfloat16, bfloat16), ("e", "e"), ("f", bfloat16), (bfloat16, "f"), ("e", bfloat16)]
SIZES = [(1, 70, 67), (3, 4200, 21), (7, 33, 530), (8, 2, 700), (9, 400, 70), (50, 201, 130)]
SIZES += [(400, 34, 3), (20, 3300, 17), (2, 900, 300), (390, 18, 9), (1, 2000, 1)]


@pytest.fixture(params=[64, 32, 0], ids=["AVX-512", "AVX2", "panels"])
def each_kernel(request, monkeypatch):
    monkeypatch.setattr(half_products, "WIDEST_VECTOR", request.param)
    monkeypatch.setattr(half_products, "PANEL_ELEMENTS", 1 << 14)


@functools.cache
def whole_numbers(*shape, seed=0):
    """Their sums are exact in float32 in any order, and too long for half precision."""
    return numpy.random.default_rng([seed, *shape]).integers(-9, 10, shape).astype("f")


def layouts(x, dtype):
    x = ax.array(x).astype(dtype)
    return x, x.T.copy().T, x[::-1, ::-1].copy()[::-1, ::-1]


@pytest.mark.parametrize(("rows", "depth", "columns"), SIZES)
def test_products_of_every_layout(each_kernel, rows, depth, columns):
    a, b, bias = whole_numbers(rows, depth), whole_numbers(depth, columns), whole_numbers(columns)
    want = a @ b
    for first, second in MIXTURES:
        dtype = first if first == second else "f"
        product = want.astype("e" if first == second == "e" else "f").tobytes()
        shifted, shifts = (want + bias).astype(dtype).tobytes(), ax.array(bias).astype(second)
        lefts, rights = layouts(a, first), layouts(b, second)
        for x, w in [*itertools.product(lefts[:2], rights[:2]), (lefts[2], rights[2])]:
            before = calls_to_numpy()
            got = x @ w, nn.linear(x, w.T, shifts)
            assert calls_to_numpy() == before
            assert got[0].tobytes() == product and got[1].tobytes() == shifted


@pytest.mark.parametrize(
    "expression",
    """v @ w; w @ v[:40]; s @ w; s[:, :, :1] @ w; s @ v; w.T @ s.mT; s @ s[0].mT; v @ s.mT
    s.transpose(1, 0, 2, 3) @ w; s.transpose(1, 0, 2, 3) @ v; s[..., ::2, :] @ w
    np.broadcast_to(v, (2, 11, 50)) @ w; s.astype('d') @ w; np.dot(v, w); np.dot(s[0, 0], w)
    np.dot(v.astype('f'), w); w @ w; s @ s.mT[:, :2]; w[:0] @ w.T; w.astype('i1') @ w.T
    np.matmul(w, w.T, out=np.zeros((50, 50), 'f')); w.ravel() @ w.ravel()
    np.matmul(w, w.T, out=np.zeros((2, 50, 50), 'f'))
    np.matmul(w, w.T, out=np.zeros((50, 9), 'f'))""".replace("\n", ";").split(";"),
)
def test_shapes_layouts_and_errors_are_numpys(each_kernel, expression):
    shapes = {"v": (50,), "w": (50, 40), "s": (2, 3, 10, 50)}
    for dtype in HALVES:
        arrays = {name: whole_numbers(*shape).astype(dtype) for name, shape in shapes.items()}
        agrees(expression.strip(), **arrays)


@pytest.mark.parametrize("rows", [2, 30])
@pytest.mark.parametrize(
    ("left", "right"), [(2.0**-130, 2.0**100), (2.0**-70, 2.0**-70), (numpy.inf, 1), (numpy.nan, 0)]
)
def test_extreme_factors(rows, left, right):
    a, b = numpy.zeros((rows, 400), bfloat16), numpy.ones((400, 70), bfloat16)
    a[-1, -1], b[-1, -1] = left, right
    with numpy.errstate(invalid="ignore"):
        want = a @ b
        same(ax.array(a) @ ax.array(b), want)
        same(ax.array(b.T) @ ax.array(a.T), want.T)


@pytest.mark.parametrize(("dtype", "value"), [(bfloat16, 1e30), ("e", 100)])
def test_overflow_warns(dtype, value):
    a = ax.full((40, 40), value, dtype)
    with pytest.warns(RuntimeWarning, match="overflow encountered in matmul"):
        assert ax.isinf(a @ a).all()


def test_results_do_not_depend_on_the_thread_count(threads):
    w = ax.array(numpy.random.default_rng(0).standard_normal((700, 900), "f")).astype(bfloat16)
    found = set()
    for count in (1, 2, 5):
        threads(count)
        products = [(w[:rows] @ w.T, w.T[:rows] @ w) for rows in (1, 5, 100)]
        found.add(b"".join(part.tobytes() for pair in products for part in pair))
    assert len(found) == 1


def bytes_used(function, x):
    """What a vjp keeps, and its peak over both passes."""
    ax.vjp(function, x)[1](function(x))  # imports and caches
    tracemalloc.start()
    try:
        y, pull = ax.vjp(function, x)
        kept = tracemalloc.get_traced_memory()[0]
        pull(y)
        return kept, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


WIDTH = 512
USES = {
    "linear": nn.linear,
    "linear with a bias": lambda x, w: nn.linear(x, w, w[0].astype("f")),
    "matmul": operator.matmul,
    "weight on the left": lambda x, w: w @ x.T,
    "jit": ax.jit(lambda x, w: nn.linear(x + x, w) @ w),
    "vmap": lambda x, w: ax.vmap(lambda row: nn.linear(row, w))(x),
    "dot": ax.dot,
    "tensordot": lambda x, w: ax.tensordot(x, w, 1),
    "einsum": lambda x, w: ax.einsum("ij,kj->ik", x.astype("f"), w),
    "bilinear": lambda x, w: nn.bilinear(x, x[:, :128], w.reshape(4, WIDTH, 128)),
    "linear_cross_entropy": lambda x, w: nn.linear_cross_entropy(x, w, ax.arange(len(x))),
    "feed_forward": lambda x, w: nn.feed_forward(x, w, w),
    "grouped_matmul": lambda x, w: nn.grouped_matmul(x, w[None], [len(x)]),
    "embedding": lambda x, w: x * nn.embedding(ax.arange(len(x)), w),
    "multi_head_attention_forward": lambda x, w: nn.multi_head_attention_forward(
        x, x, x, WIDTH, 4, None, None, None, None, False, 0.0, w, None,
        use_separate_proj_weight=True, q_proj_weight=w, k_proj_weight=w, v_proj_weight=w,
    )[0],
    "conv1d": lambda x, w: nn.conv1d(x[..., None], w[..., None]),
}  # fmt: skip


@pytest.mark.parametrize("name", USES)
@pytest.mark.parametrize(("first", "second"), MIXTURES[:3])
def test_a_gradient_makes_no_copy_of_a_frozen_weight(monkeypatch, name, first, second):
    monkeypatch.setattr(half_products, "PANEL_ELEMENTS", 1 << 14)
    x, w = ax.array(whole_numbers(3, WIDTH) / 16), ax.array(whole_numbers(WIDTH, WIDTH) / 64)
    narrow, use = w.astype(second), USES[name]
    kept, peak = bytes_used(lambda x: use(x, narrow), x.astype(first))
    assert kept < narrow.nbytes / 2
    assert peak < narrow.nbytes / 2 or name == "conv1d"  # whose kernel reads only float32
    got, want = (
        ax.grad(lambda x, w: use(x, w).astype("f").sum(), (0, 1))(*pair)
        for pair in [(x.astype(first), narrow), (x, w)]
    )
    for ours, wide, dtype in zip(got, want, (first, second), strict=True):
        assert ours.dtype == dtype
        assert abs(ours.astype("f") - wide).max() <= 2**-6 * abs(wide).max()


def test_a_lora_step_keeps_less_than_in_float32():
    config = llama.Config(layers=2, width=256, hidden=512)
    tokens, kept = ax.array(llama.random_batch(config, 1, 7)), []
    for dtype in (numpy.float32, bfloat16):
        weights, adapters = llama.random_parameters(config, dtype, "cpu")
        tables = llama.rotary_tables(config, 8, dtype, "cpu")
        name = next(iter(adapters))

        def scores(down, weights=weights, adapters=adapters, tables=tables, name=name):
            chosen = adapters | {name: (down, adapters[name][1])}
            return llama.logits(config, weights, chosen, tables, tokens)

        kept.append(bytes_used(scores, adapters[name][0])[0])
    assert kept[1] < 0.8 * kept[0]


@pytest.mark.parametrize("function", [ax.dot, ax.inner, lambda a, b: ax.tensordot(a, b, 1)])
def test_a_dot_product_has_numpys_dtype_under_a_transform(function):
    a = ax.array(whole_numbers(5, 5)).astype(bfloat16)
    same(ax.vjp(function, a, a)[0], numpy.asarray(function(a, a)))
