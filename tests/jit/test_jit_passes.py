"""The passes that shape a backward pass: that each acts, and that the results stay right."""

import os
import random
from unittest import mock

import numpy
import pytest

import arrayx as ax
from arrayx._jit import merging, peeling, plans, products, recomputation, renaming, tiling
from arrayx_backends.cpu import fused
from arrayx_backends.cpu.fused import pipelines
from checks import close

pytestmark = pytest.mark.usefixtures("compiling")
needs_products = pytest.mark.skipif(not pipelines.MULTIPLIES, reason="products are left to BLAS")


def normal(*shape, dtype=float, seed=0):
    return ax.array(numpy.random.default_rng([seed, *shape]).normal(size=shape), dtype)


def account(f, *args, rtol=1e-9):
    """What `explain` says, once the results under `jit` are known to be the eager ones."""
    for got, want in zip(*map(ax.tree.leaves, (ax.jit(f)(*args), f(*args))), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        close(got, want, rtol, rtol * float(abs(want).max()))
    return ax.explain(f, *args)


def lines_with(text, *words):
    return [line.strip() for line in text.splitlines() if all(word in line for word in words)]


@pytest.fixture
def pipeline_runs(monkeypatch):
    counted = mock.Mock(side_effect=pipelines.run_pipeline)
    monkeypatch.setattr(pipelines, "run_pipeline", counted)
    return counted


def test_row_and_column_sums_share_a_kernel():
    def f(x):
        return ax.arctan(ax.sin(x).sum(1)), ax.arctan((x * x).sum(0))

    (kernel,) = lines_with(account(f, normal(300, 280)), "kernel", "[300, 280]")
    assert kernel.count("reduce_sum") == 2


def test_differences_of_pairs_are_computed_again_and_not_stored():
    def loss(means, points):
        near = ax.exp(-((points[:, None] - means) ** 2).sum(-1) / 20)
        return ax.log(near.sum(0)).sum()

    text = account(ax.grad(loss), normal(20, 12), normal(400, 12))
    assert len(lines_with(text, "kernel", "subtract", "[400, 20, 12]")) == 2


def test_a_value_is_not_computed_again_from_what_has_changed():
    def f(x):
        x = x * 2
        centred = x - 1
        total = centred.sum(0)
        x[::2] = 0
        return centred * total, x

    account(f, normal(300, 280))


@needs_products
@pytest.mark.parametrize(("dtype", "rtol"), [("f4", 1e-4), ("f8", 1e-9)])
def test_a_classifier_is_one_pipeline(dtype, rtol, pipeline_runs):
    x, labels = normal(6001, 40, dtype=dtype), numpy.arange(6001) * 7 % 37 - 5

    def loss(weights, bias):
        logits = x @ weights + bias
        logits -= logits.max(1, keepdims=True)
        logs = logits - ax.log(ax.exp(logits).sum(1, keepdims=True))
        return -logs[ax.arange(len(x)), labels].mean()

    given = normal(40, 37, dtype=dtype), normal(37, dtype=dtype)
    text = account(ax.value_and_grad(loss, (0, 1)), *given, rtol=rtol)
    assert pipeline_runs.call_count == 1 and text.endswith("flushes: 1")
    assert len(lines_with(text, "product: matmul")) == 2 and "library call: matmul" not in text


@needs_products
def test_stacks_of_products_are_tiled_alike_on_any_thread_count(pipeline_runs, threads):
    def loss(q, k, v):
        weights = ax.exp(q @ k.mT / 4)
        return ((weights / weights.sum(-1, keepdims=True) @ v) ** 2).sum()

    gradient, results = ax.grad(loss, (0, 1, 2)), set()
    given = [normal(9, 2, 101, 7, seed=seed) for seed in range(3)]
    assert len(lines_with(account(gradient, *given), "product: matmul")) == 6
    for count in (1, 2):
        threads(count)
        results.add(b"".join(x.tobytes() for x in ax.jit(gradient)(*given)))
    assert len(results) == 1 and pipeline_runs.call_count == 3


@pytest.mark.parametrize("shape", [(70,), (70, 1)])
def test_products_with_a_vector_need_no_library(shape):
    x = normal(1000, 70)
    assert "matmul" not in account(ax.grad(lambda w: ax.tanh(x @ w).sum()), normal(*shape) / 9)


def test_a_square_matrix_is_not_walked_down_its_columns(monkeypatch):
    kernels, compile_kernel, a = [], fused.compile_kernel, normal(300, 300)
    monkeypatch.setattr(fused, "compile_kernel", lambda x: kernels.append(x) or compile_kernel(x))
    account(lambda w: (a * w).sum(1) + (a * w[:, None]).sum(0), normal(300))
    assert {operand.step for kernel in kernels for operand in kernel.operands} == {0, 1}


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_vectors_lie_across_short_rows_of_much_arithmetic(dtype):
    def loss(means, points):
        return ax.log(ax.exp(-((points[:, None] - means) ** 2).sum(-1) / 9).sum(1)).sum()

    text = account(
        ax.grad(loss), normal(11, 2, dtype=dtype), normal(4001, 2, dtype=dtype), rtol=1e-4
    )
    assert len(lines_with(text, "= exp(")) == 11


@pytest.mark.parametrize("factor", [0.0, 2.0, numpy.inf, numpy.nan])
def test_a_zero_cotangent_stays_zero_against_any_scalar(factor):
    x = ax.array([0.0, 1.0, numpy.inf])
    gradient = ax.grad(lambda x: ax.where(x > 0, ax.sqrt(x * factor) / factor, 0).sum())
    with ax.errstate(all="ignore"):
        numpy.testing.assert_allclose(ax.jit(gradient)(x).tolist(), gradient(x).tolist())


def test_costly_work_for_each_short_row_gets_a_kernel_of_its_own():
    text = account(lambda x: ax.sin(ax.exp(ax.cos((x * x).sum(1)))), normal(7000, 10))
    assert lines_with(text, "kernel", "cos, exp, sin over float64[7000]")


def test_the_gradient_of_a_stencil_is_one_pass():
    def rosenbrock(x):
        return ax.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    text = account(ax.grad(rosenbrock), normal(300_000))
    assert len(lines_with(text, "kernel ", "over float64[29999")) == 1


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_picking_keeps_special_values_and_needs_no_flush(axis):
    x = numpy.resize([-0.0, numpy.inf, -numpy.inf, numpy.nan, 0.0, 1.5, -2.0], (4, 5, 6))
    shape = [1 if k == axis else n for k, n in enumerate(x.shape)]
    labels = numpy.random.default_rng(0).integers(-4, 4, shape)

    def f(x):
        y, pull = ax.vjp(lambda x: ax.take_along_axis(x * 1, ax.array(labels), axis), x)
        return y, pull(y)[0]

    for got, want in zip(ax.jit(f)(ax.array(x)), f(ax.array(x)), strict=True):
        assert (str(got.tolist()), got.strides) == (str(want.tolist()), want.strides)
    assert "reduce_max" in ax.explain(f, ax.array(x))


def test_other_indices_are_gathered_and_checked():
    def picked(rows, labels):
        return ax.value_and_grad(lambda x: ((x * x)[rows, labels] ** 2).sum())

    for rows in ([0, 1, 1], [2, 1, 0], [0, 1], [[0], [1], [2]]):
        account(picked(numpy.array(rows), numpy.array([3, 3, 0][: len(rows)])), normal(3, 4))
    for label in (4, -5):
        with pytest.raises(IndexError, match="out of bounds"):
            ax.jit(picked(numpy.arange(3), numpy.array([0, label, 0])))(normal(3, 4))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("exponent", [-13, -6, -2, -2.5, -1.5, -0.5, 1.5, 3.5, 7, 16])
def test_whole_and_half_powers_fuse(exponent, launches):
    x = numpy.array([0, numpy.inf, numpy.nan, 1e-200, 1e200, 1, 0.37, 2.9, 1e-19, 1e19])
    x = numpy.concatenate([x, -x])
    got, want = numpy.asarray(ax.jit(lambda x: x**exponent)(x)), x**exponent
    numpy.testing.assert_allclose(got, want, 4e-15, 1e-320)
    assert (numpy.signbit(got) == numpy.signbit(want))[~numpy.isnan(want)].all() and launches.called


def test_a_result_that_was_always_dropped_can_be_kept():
    kept = []

    @ax.jit
    def f(x, keeps):
        y = x * 3
        kept.extend([y] * keeps)
        return y.sum()

    for keeps in (0, 0, 1, 0, 1):
        assert f(ax.ones(77_777), keeps) == 3 * 77_777
    grown = kept.pop(0)
    assert grown.flags.owndata and grown.base is None
    grown.resize(80_000, refcheck=False)
    assert grown.sum() == kept[0].sum() == 3 * 77_777


STATEMENTS = [
    "{new} = {a} * {b} - 0.5",
    "{new} = np.tanh({a}) + {b}",
    "{new} = {a} - np.{reduce}({a}, axis={axis}, keepdims=True)",
    "{new} = {a} * np.{reduce}({b}, axis={axis}, keepdims=True)",
    "{new} = {a} * row + column",
    "{new} = np.sin({a} @ square) @ square.T",
    "{new} = {a} @ np.cos({a}.mT @ {b}) / 9",
    "{new} = np.tanh({a} @ {b}.mT) @ {a} / 9",
    "{new} = {a} * np.cos({b} @ row)[..., None]",
    "{new} = np.sin(column.T @ {a}) * {b}",
    "{new} = np.sum(({a}[..., None] - square) ** 2, axis=-{side}) / 30",
    "{new} = {a} * 1; {new}[..., 1:, :] += {b}[..., :-1, :] * {a}[..., 1:, :]",
    "{new} = {a} * 1; {new}[..., 1:-1] = {b}[..., 2:] - {b}[..., :-2] ** 2",
    "{new} = {a} * np.mean(({b}[..., 1:, 1:] - {b}[..., :-1, :-1]) ** 2)",
    "{new} = {a} + np.take_along_axis({b}, labels, -1)",
    "{new} = {a}[..., ::-1, :] + {b}",
    "{new} = {a} * 1; {new} *= {b}; {new} += {a}",
    "t = {b} * 2; u = t - {a}; s = u.mean(); t[..., 1:] = 0; {new} = u * s + t",
    "{new} = np.concatenate([{a}[..., :2, :], {b}[..., 2:, :] * 2], axis=-2)",
]


def random_model(seed):
    """A function of arrays, with products, reductions, slices and writes, and its arguments."""
    rng = random.Random(seed)
    shape = (
        *rng.choice([(), (), (5,), (3, 2)]),
        rng.choice([9, 23, 50]),
        rng.choice([3, 9, 12, 19]),
    )
    names, lines = ["x", "y"], []
    for number in range(rng.randint(2, 6)):
        fields = {"a": names[-1], "b": rng.choice(names), "new": f"v{number}"}
        fields |= {"reduce": rng.choice(["mean", "max"]), "side": rng.choice([1, 2])}
        lines.append(rng.choice(STATEMENTS).format(**fields, axis=rng.choice([0, -1, -2, None])))
        names.append(fields["new"])
    labels = ax.array(numpy.random.default_rng(seed).integers(0, 3, (*shape[:-1], 1)))
    (m, n), order = shape[-2:], rng.choice("CCCF")
    shapes = {"x": shape, "y": shape, "square": (n, n), "row": (n,), "column": (m, 1)}
    given = {name: normal(*x, seed=k).copy(order) / 2 for k, (name, x) in enumerate(shapes.items())}

    def model(arrays):
        scope = arrays | {"np": ax, "labels": labels}
        exec("\n".join(lines), scope)
        return ax.sin(scope[names[-1]]).sum()

    return model, given


@pytest.fixture
def every_array_is_large(monkeypatch):
    for module in (merging, peeling, products, recomputation, renaming):
        monkeypatch.setattr(module, "LARGE", 2)
    limits = {"TILE_BYTES": 900, "MIN_BYTES": 0, "MIN_STACKED_BYTES": 0, "PRODUCT_ROWS": 2}
    for name, value in (limits | {"MIN_TASKS": 2}).items():
        monkeypatch.setattr(tiling, name, value)
    monkeypatch.setattr(recomputation, "STORE", 100)
    monkeypatch.setattr(peeling, "PER_CALL", 0)
    monkeypatch.setattr(peeling, "PER_ELEMENT", 0)
    yield
    plans._plans.cache_clear()


@pytest.mark.portable
@pytest.mark.parametrize("seed", range(int(os.environ.get("RANDOM_MODELS", "12"))))
def test_random_models(seed, every_array_is_large):
    model, given = random_model(seed)
    gradient = ax.value_and_grad(model)
    for got, want in zip(
        *map(ax.tree.leaves, (ax.jit(gradient)(given), gradient(given))), strict=True
    ):
        close(got, want, 1e-7, 1e-8 * (1 + float(abs(want).max())))
