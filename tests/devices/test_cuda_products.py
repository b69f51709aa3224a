"""Halves stay narrow on CUDA, and a product is one launch that reads its operands in place."""

import contextlib

import ml_dtypes
import numpy
import pytest

import arrayx as ax
from arrayx_signatures.core import journal
from arrayx_signatures.table.helpers import matmul_as
from meters import meter_for

pytestmark = [pytest.mark.cuda, pytest.mark.usefixtures("no_fallback")]
BFLOAT16 = ml_dtypes.bfloat16
HALVES = [numpy.float16, BFLOAT16]


def pair(shape, dtype):
    """Small whole numbers, whose products are exact, on the host and on the device."""
    host = numpy.random.default_rng(shape).integers(-3, 4, shape).astype(dtype)
    return host, ax.asarray(host, device="cuda")


@contextlib.contextmanager
def launching(count):
    """Both arrayx and the simulator, which also sees CuPy's own copies, count that many."""
    meter = meter_for("cuda")
    before = meter and meter.control.counters()["launches"]
    with journal.kept() as entries:
        yield
    assert sum(n for (how, _), n in entries.items() if how == "kernel") == count, entries
    assert not meter or meter.control.counters()["launches"] - before == count


def same(got, want):
    numpy.testing.assert_array_equal(numpy.asarray(got), want, strict=True)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize(
    "expression",
    [
        *("x + y", "x * 0.5", "2 - x", "-x", "x < y", "np.maximum(x, 0)", "np.sqrt(x * 0 + 4)"),
        *("np.where(mask, x, y)", "np.where(mask, x, 1)", "x.astype('f')", "x.T.copy()"),
        *("mask.astype(x.dtype)", "np.full_like(x, 1.5)", "x.sum(0)", "x.max(1)"),
    ],
)
def test_an_operation_on_halves_is_one_launch(dtype, expression):
    (x, ours), (y, other), (mask, our_mask) = pair((3, 4), dtype), pair(4, dtype), pair((3, 4), "?")
    for _ in ("planned", "repeated"):
        with launching(3 if "sqrt" in expression else 1):
            got = eval(expression, {"np": ax, "x": ours, "y": other, "mask": our_mask})
        same(got, eval(expression, {"np": numpy, "x": x, "y": y, "mask": mask}))


@pytest.mark.parametrize("dtype", HALVES)
def test_the_gradient_of_a_product_widens_no_operand(dtype):
    (y, other), (g, cotangent) = pair((4, 3), dtype), pair((3, 4), dtype)
    # Every pull copies its cotangent. A product of float16 arrays is rounded in another copy.
    for factor, on_host, copies in ((0.5, 0.5, 1), (other.T, y.T, 1 if dtype is BFLOAT16 else 2)):
        _, pull = ax.vjp(lambda x, factor=factor: x * factor, cotangent)
        with journal.kept() as entries:
            (got,) = pull(cotangent)
        same(got, g * on_host)
        assert entries["kernel", "copy"] == copies


@pytest.mark.parametrize("dtype", [*HALVES, "f", "d", "F"])
@pytest.mark.parametrize(
    "expression",
    [
        *("m @ m.T", "m.T @ m", "m[::2, 1:] @ m.T[1:, :3]", "m[0] @ m.T", "m.T @ m[:, 1]"),
        *("m[:, 0] @ m[:, 1]", "m[:, :1] @ m[:1]", "s[0] @ s[1].mT", "s[0].mT @ s[1, :, :, ::1]"),
        *("s @ m.T", "s[0, :, 1:3] @ m.T", "s[0].mT @ m", "m @ s[0].mT", "s @ m[0]"),
        *("s @ s[:, :1].mT", "s[0].swapaxes(0, 1) @ s[1].transpose(1, 2, 0)", "s @ s.mT"),
    ],
)
def test_a_product_is_one_launch(dtype, expression):
    (m, our_m), (s, our_s) = pair((4, 5), dtype), pair((2, 3, 4, 5), dtype)
    for _ in ("planned", "repeated"):
        with launching(1):
            got = eval(expression, {"m": our_m, "s": our_s})
        same(got, eval(expression, {"m": m, "s": s}))


@pytest.mark.parametrize("dtype", [BFLOAT16, "f", "i"])
@pytest.mark.parametrize(
    "expression",
    [
        *("m[::-1] @ m.T", "m[:, ::2] @ m[:3, ::-2]", "s[0, ::-1] @ s[1].mT", "s[:, :1] @ s.mT"),
        *("np.broadcast_to(m[0], (3, 5)) @ m.T", "s.swapaxes(1, 2) @ s.transpose(0, 2, 3, 1)"),
        *("np.lib.stride_tricks.sliding_window_view(m.ravel(), 4) @ m", "s[:, :, :2] @ m.T"),
    ],
)
def test_views_that_cublas_cannot_read_are_copied(dtype, expression):
    (m, our_m), (s, our_s) = pair((4, 5), dtype), pair((2, 3, 4, 5), dtype)
    got = eval(expression, {"np": ax, "m": our_m, "s": our_s})
    same(got, eval(expression, {"np": numpy, "m": m, "s": s}))


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_are_summed_in_float32_and_rounded_once(dtype):
    # Each half of the sum is odd, and too large for the dtype to hold exactly.
    terms = numpy.array([[4096, 1, -4096, 1]] * 2, dtype)
    a, b = ax.asarray(terms, device="cuda"), ax.ones((4, 3), dtype, device="cuda")
    out = ax.empty((2, 3), dtype, device="cuda")
    with launching(4):
        results = [matmul_as(a, b, dtype), matmul_as(a[None], b, "f")[0], ax.matmul(a, b, out=out)]
        results.append(a @ b)
    kinds = [dtype, "f", dtype, (terms @ terms.T[:, :0]).dtype]
    for got, kind in zip(results, kinds, strict=True):
        same(got, numpy.full((2, 3), 2, kind))


@pytest.mark.parametrize("dtype", HALVES)
def test_a_narrow_product_has_narrow_gradients(dtype):
    (x, our_x), (w, our_w), (g, our_g) = (pair(n, dtype) for n in ((2, 3, 4), (5, 4), (2, 3, 5)))
    with journal.kept() as entries:
        _, pull = ax.vjp(lambda x, w: matmul_as(x, w.T, dtype), our_x, our_w)
        to_x, to_w = pull(our_g)
    assert entries["kernel", "matmul"] == 3 and not entries["kernel", "widening_matmul"]
    same(to_x, (g @ w).astype(dtype))
    same(to_w, (g.reshape(6, 5).T @ x.reshape(6, 4)).astype(dtype))
    same(ax.vmap(lambda row: matmul_as(row, our_w.T, dtype))(our_x), (x @ w.T).astype(dtype))


def test_a_product_may_overwrite_its_operand():
    m, ours = pair((4, 4), "f")
    ours @= ours
    same(ours, m @ m)


@pytest.mark.parametrize("dtype", [BFLOAT16, "f"])
def test_a_deferred_product_is_written_in_place(dtype, monkeypatch):
    monkeypatch.setenv("ARRAYX_JIT", "interpret")
    m, ours = pair((256, 256), dtype)
    with launching(2):
        got = ax.jit(lambda x: (x + 1).T @ x)(ours)
    same(got, (m + 1).T.astype("f") @ m.astype("f"))
