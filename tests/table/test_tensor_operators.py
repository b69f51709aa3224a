"""The operators that NumPy lacks: awkward arguments against PyTorch and SciPy, and refusals."""

import itertools
import math

import hypothesis
import numpy
import pytest
import scipy.fft
import scipy.spatial
from hypothesis import strategies as st

import arrayx as ax
from arrayx._namespaces import manifest
from checks import close, run_python, same

RNG = numpy.random.default_rng(0)
SEEDS = st.integers(0, 2**32)
some = hypothesis.settings(max_examples=60)


def test_rows_load_on_first_use_and_stay_out_of_star_imports():
    code = """
        import sys, arrayx as ax
        from arrayx_signatures.table import ops
        print("topk" in dir(ax), "dct" in dir(ax.fft), "topk" in ax.__all__, "topk" in ops)
        from arrayx.fft import dct
        print("topk" in ops, "dct" in ax.fft.__all__, ax.topk([1, 3, 2], 1).indices)
    """
    assert run_python(code).splitlines() == ["True True False False", "True False [1]"]


def test_the_lazy_names_are_the_declared_rows():
    listed = {f"arrayx.{name}" for name in manifest.ROWS if not name.endswith(".")}
    assert ax.topk is ax.ops["topk"]
    assert listed == {
        f"arrayx.{name}"
        for name, op in ax.ops.items()
        if ".table.tensor." in op.row.declaration.__module__
    }


@pytest.mark.torch
@some
@hypothesis.given(SEEDS, st.sampled_from(["cpu", "pretend:0"]))
def test_ranking_with_ties_and_nan(seed, device):
    import torch

    rng = numpy.random.default_rng(seed)
    x = rng.choice([-math.inf, 0, 1, 1, 2, 3, math.inf, math.nan], rng.integers(1, 7, 2))
    axis = int(rng.integers(-2, 2))
    k = int(rng.integers(1, x.shape[axis] + 1))
    ours, theirs = ax.asarray(x, device=device), torch.tensor(x)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARRAYX_FALLBACK", "allow")
        for name in ("cummax", "cummin"):
            same(getattr(ax, name)(ours, axis), [y.numpy() for y in getattr(theirs, name)(axis)])
        for got, want in [
            (ax.topk(ours, k, axis), theirs.topk(k, axis)),
            (ax.topk(ours, k, axis, False), theirs.topk(k, axis, False)),
            (ax.kthvalue(ours, k, axis, True), theirs.kthvalue(k, axis, True)),
            (ax.median_with_indices(ours, axis, True), theirs.median(axis, True)),
        ]:
            same(got.values, want.values.numpy())
            same(got.values, numpy.take_along_axis(x, numpy.asarray(got.indices), axis))
    for axis in (None, 0, 1):
        want = torch.tensor(x > 1).unique_consecutive(True, True, axis)
        same(ax.unique_consecutive(x > 1, True, True, axis), [y.numpy() for y in want])


def test_topk_puts_the_earlier_of_equals_first_in_any_dtype():
    for dtype in ("u1", "i8", "f2", ax.bfloat16):
        values, indices = ax.topk(numpy.array([0, 5, 3, 5, 0]).astype(dtype), 4)
        assert (values.dtype, indices.tolist()) == (dtype, [1, 3, 2, 0])
    assert ax.topk([1.0, 2.0], 0).values.shape == ax.unique_consecutive([]).shape == (0,)


@pytest.mark.parametrize("distinct", [3, 500, 10**9])
@pytest.mark.parametrize("largest", [False, True])
def test_topk_of_a_few_among_many(distinct, largest):
    x = RNG.integers(0, distinct, (900, 3)).astype("f4")
    order = numpy.argsort(-x if largest else x, 0, stable=True)[:7]
    same(ax.topk(x, 7, 0, largest), (numpy.take_along_axis(x, order, 0), order))


@pytest.mark.torch
@some
@hypothesis.given(SEEDS, st.sampled_from(["sum", "prod", "mean", "amax", "amin"]), st.booleans())
def test_scatter_reduce_with_ties_and_zeros(seed, reduce, include_self):
    import torch

    rng = numpy.random.default_rng(seed)
    axis = int(rng.integers(2))
    x, src = rng.integers(-2, 3, (2, 3, 3))
    index = rng.integers(0, 3, rng.integers(1, 4, 2))
    options = {"reduce": reduce, "include_self": include_self}
    want = torch.tensor(x).scatter_reduce(axis, torch.tensor(index), torch.tensor(src), **options)
    same(ax.scatter_reduce(x, axis, index, src, **options), want.numpy())

    # PyTorch counts an element that is left out among the ties, so none is made equal.
    x = x + (0.0 if include_self else 0.5)
    src, weights = src[: len(index), : index.shape[1]] * 1.0, rng.normal(size=(3, 3))
    leaves = [torch.tensor(y, requires_grad=True) for y in (x, src)]
    want = leaves[0].scatter_reduce(axis, torch.tensor(index), leaves[1], **options)
    got, pullback = ax.vjp(lambda x, src: ax.scatter_reduce(x, axis, index, src, **options), x, src)
    close(got, want.detach())
    slopes = torch.autograd.grad(want, leaves, torch.tensor(weights))
    for pair in zip(pullback(weights), slopes, strict=True):
        close(*pair)


def test_half_precision_accumulates_in_single():
    ones, index = numpy.ones(3000, "f2"), numpy.zeros(3000, int)
    for add in (ax.scatter_add, ax.index_add):
        same(add(ones[:1] * 0, 0, index, ones), numpy.array([3000], "f2"))
    same(ax.cdist(ones[None, :4] * 300, ones[None, :4] * 0), numpy.array([[600]], "f2"))
    assert ax.lerp(ones * -6e4, ones * 6e4, 0.5)[0] == 0


def test_lerp_is_exact_at_both_ends():
    start, end = numpy.float32([1e8, 0.1]), numpy.float32([0.3, 1e8])
    same(ax.lerp(start, end, 0), start)
    same(ax.lerp(start, end, 1.0), end)


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, math.inf])
@pytest.mark.parametrize("rows", [3, 30])
def test_cdist(p, rows):
    x, y = RNG.integers(0, 3, (2, rows, 4)) * 1.0, RNG.integers(0, 3, (5, 4)) * 1.0
    want = [scipy.spatial.distance.cdist(one, y, "minkowski", p=p or 1) for one in x]
    close(ax.cdist(x, y, p), want if p else (x[:, :, None] != y).sum(-1))
    assert ax.isfinite(ax.grad(lambda x: ax.cdist(x, x, p).sum())(x)).all()


@pytest.mark.parametrize("type", [1, 2, 3, 4])
@pytest.mark.parametrize("norm", [None, "ortho", "forward"])
def test_cosine_transforms(type, norm):
    x = RNG.normal(size=(2, 5))
    samples = [x, x.astype("f4"), x + 1j * x[::-1], (x * 9).astype(int)]
    calls = [(name, (n, 0)) for name in ("dct", "idct") for n in (None, 3)]
    calls += [("dctn", (None, None)), ("idctn", ((4, -1), (1, 0))), ("dctn", (6, None))]
    calls += [("dct", (1, 1))] * (type > 1)
    for (name, args), sample in itertools.product(calls, samples):
        want = getattr(scipy.fft, name)(sample, type, *args, norm)
        got = getattr(ax.fft, name)(sample, type, *args, norm)
        assert got.dtype == want.dtype
        close(got, want, 0, 1e-4 if want.dtype == "f4" else 1e-10)
    for choice in (False, True):
        want = scipy.fft.idct(x, type, norm=norm, orthogonalize=choice)
        close(ax.fft.idct(x, type, norm=norm, orthogonalize=choice), want)


@pytest.mark.parametrize("name", ["hfft2", "hfftn", "ihfft2", "ihfftn"])
def test_hermitian_transforms(name):
    x = RNG.normal(size=(2, 3, 4))
    x = x if name[0] == "i" else x + 1j * x[::-1]
    for options in ({}, {"s": (4, 5), "norm": "ortho"}, {"axes": (2, 0), "norm": "forward"}):
        close(getattr(ax.fft, name)(x, **options), getattr(scipy.fft, name)(x, **options))


def test_cholesky_inverse_of_complex_stacks():
    root = RNG.normal(size=(2, 3, 3)) + 1j * RNG.normal(size=(2, 3, 3))
    matrix = root @ root.mT.conj() + numpy.eye(3)
    for upper in (False, True):
        factor = numpy.linalg.cholesky(matrix, upper=upper)
        close(ax.linalg.cholesky_inverse(factor, upper), numpy.linalg.inv(matrix))


def test_boxes_that_coincide_touch_or_miss():
    cases = [
        ([0, 0, 2, 2, 0], 1),
        ([0, 0, 2, 2, math.pi / 2], 1),
        ([1, 0, 2, 2, 0], 1 / 3),
        ([2, 0, 2, 2, 0], 0),
        ([9, -7, 2, 2, 0.4], 0),
        ([0.1, 0, 1, 1, 0.3], 1 / 4),
        ([0, 0, 0, 0, 0], 0),
        ([0, 0, 2, 2, math.pi / 4], 0.5**0.5),  # a regular octagon
    ]
    boxes, want = zip(*cases, strict=True)
    close(ax.box_iou_rotated(boxes[:1], boxes), [want])
    close(ax.box_iou_rotated(boxes, boxes[:1], aligned=True), want)
    close(ax.box_iou_rotated(boxes[5:7], boxes[:1], "iof"), [[1], [0]])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("topk(x, 4)", ValueError, r"k must .* \(2, 3\)"),
        ("topk(x * 1j, 1)", TypeError, "real"),
        ("kthvalue(x, 0)", ValueError, "k must"),
        ("cummax(x, 2)", ValueError, r"axis 2 .* \(2, 3\)"),
        ("median_with_indices(x[:0], 0)", ValueError, "empty"),
        ("scatter(x, 0, [[2]], 1)", IndexError, r"\(2, 3\)"),
        ("scatter(x, 0, [0], 1)", ValueError, r"index \(1,\)"),
        ("scatter(x, 0, [[0.0]], 1)", TypeError, "integers"),
        ("scatter(x, 0, [[0]], 1, reduce='max')", ValueError, "reduce"),
        ("scatter_add(x.astype(int), 0, [[0]], 0.5)", TypeError, "src"),
        ("scatter_reduce(x, 0, [[0, 0]], [[1]], 'sum')", ValueError, r"src \(1, 1\)"),
        ("index_add(x, 0, [0], x)", ValueError, r"source \(2, 3\)"),
        ("index_add(x, 0, [0, 2], x)", IndexError, r"\(2, 3\)"),
        ("masked_scatter(x, x > 0, [1, 2])", ValueError, "fewer"),
        ("masked_scatter(x, [True, False], x)", ValueError, r"mask of shape \(2,\)"),
        ("lerp(x, x.T, 0.5)", ValueError, r"end of shape \(3, 2\)"),
        ("cdist(x, x.T)", ValueError, r"x2 \(3, 2\)"),
        ("cdist(x, x, -1)", ValueError, "p must"),
        ("box_iou_rotated(x, x)", ValueError, "N, 5"),
        ("fft.dct(x, 5)", ValueError, "type"),
        ("fft.dctn(x, axes=(0, 0))", ValueError, "distinct"),
        ("fft.hfftn(x, norm='none')", ValueError, "norm"),
        ("linalg.cholesky_inverse(x)", numpy.linalg.LinAlgError, "square"),
    ],
)
def test_refusals_name_the_operator(call, error, words):
    with pytest.raises(error, match=f"{call.partition('(')[0].split('.')[-1]}: .*{words}"):
        eval(f"ax.{call}", {"ax": ax, "x": ax.ones((2, 3))})


def test_under_jit(monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    x, index = RNG.normal(size=(2, 30, 5)).astype("f4"), RNG.integers(0, 5, (2, 30, 5))

    def program(x):
        y = ax.scatter_reduce(ax.lerp(x, x * x, 0.3), 2, index, x, "amax")
        y = ax.cdist(y, x) + ax.cdist(y, x, 1) + ax.box_iou_rotated(x, y)
        return ax.topk(ax.fft.dct(ax.cummax(y, 1).values), 3).values.mean()

    got, want = ax.jit(ax.value_and_grad(program))(x), ax.value_and_grad(program)(x)
    for pair in zip(got, want, strict=True):
        close(*pair, 1e-3, 1e-3)


def test_fused_kernels(compiling):
    x, y = RNG.normal(size=(2, 6, 5))
    got = ax.jit(lambda x, y: ax.cdist(ax.lerp(x, y, 0.75), y))(x, y)
    close(got, scipy.spatial.distance.cdist(0.25 * x + 0.75 * y, y))
