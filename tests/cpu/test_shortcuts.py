"""Every CPU shortcut gives NumPy's bits, layout, warnings and errors, at every size."""

import itertools
import operator

import numpy
import pytest

import arrayx as ax
from arrayx_backends.cpu.shortcuts import FOR_LARGE_ARRAYS, SHORTCUTS
from arrayx_signatures.core._native import calls_to_numpy
from checks import agrees, outcome, same

UFUNCS = [
    name
    for name, op in ax.ops.items()
    if type(op) is ax.ufunc and op.row.public and not op.signature and "." not in name
]
DTYPES = list("?bBhiIlLefdFD")
SCALARS = "2 -1 300 2**63 0.5 -0.0 1e300 True 2j np.float32(3) np.int8(-2) np.float64(0)".split()


def sample(dtype, *shape, seed=0):
    rng = numpy.random.default_rng(seed)
    values = rng.normal(0, 3, shape)
    if numpy.dtype(dtype).kind == "c":
        values = values + 1j * rng.normal(0, 3, shape)
    if numpy.dtype(dtype).kind in "bu":
        values = numpy.abs(values).round()
    return values.astype(dtype)


@pytest.mark.parametrize("name", UFUNCS)
def test_ufunc_on_every_pair_of_types(name):
    for first in DTYPES:
        a = sample(first, 5)
        if getattr(ax, name).nin == 1:
            agrees(f"np.{name}(a)", a=a)
            agrees(f"np.{name}(a[0])", a=a)
            agrees(f"np.{name}(a, a)", a=a)
            continue
        for second in DTYPES:
            agrees(f"np.{name}(a, b)", a=a, b=sample(second, 5, seed=1))
        for scalar in SCALARS:
            agrees(f"np.{name}(a, {scalar})", a=a)
            agrees(f"np.{name}({scalar}, a)", a=a)
    for scalars in itertools.product(SCALARS[::2], repeat=getattr(ax, name).nin):
        agrees(f"np.{name}({', '.join(scalars)})")


@pytest.mark.parametrize("name", UFUNCS)
def test_ufunc_on_a_few_columns(name):
    """Short rows are looped over crosswise, which gives NumPy's loops unusual strides."""
    for dtype, (width, used) in itertools.product("?bilfdD", [(4, 3), (8, 2), (2, 1), (16, 4)]):
        a = sample(dtype, 100, width)
        if a.dtype.kind == "f":
            a[::3, 0], a[1::7] = numpy.nan, -numpy.inf
        operands = [f"a[:, :{used}]", f"a[1, -{used}:]"][: getattr(ax, name).nin]
        got, want = (
            outcome(eval, f"np.{name}({', '.join(operands)})", {"np": np, "a": np.array(a)})[0]
            for np in (ax, numpy)
        )
        if isinstance(want, type):
            assert got is want
        else:
            numpy.testing.assert_allclose(numpy.asarray(got), want, rtol=1e-5)


@pytest.mark.parametrize("name", "sin tan exp expm1 log10 cbrt cosh arcsinh".split())
def test_every_half_precision_value_in_each_layout(name):
    """With AVX-512, NumPy's loops round some values differently when they are not contiguous."""
    a = numpy.arange(0x7C00, dtype="u2").view("e").reshape(-1, 8)
    for view in ("a", "a.T", "a[:, :4]", "a[:, ::-1]", "a[:, :5:2]", "a.ravel()[::2]"):
        agrees(f"np.{name}({view}), np.{name}({view}.copy(), out={view})", a=a)
    agrees(f"np.concatenate(list(map(np.{name}, a[:1900].reshape(-1, 1))))", a=a)


def test_strided_half_precision_powers_are_roots_and_squares():
    a = numpy.array([-numpy.inf, 0, -0.0, 0, 3, 0], "e")
    agrees("a[::2] ** 0.5, a[::2] ** 2, a[::2] ** -1", a=a)


@pytest.mark.parametrize("width", [2, 3, 4, 5, 7, 8])
@pytest.mark.parametrize("dtype", "?hefdD")
def test_short_rows_are_packed(width, dtype):
    """Whichever way an operand lies across them, and for a length that ends in part of a block."""
    a, b = sample(dtype, 701, width), sample(dtype, 701, 2 * width, seed=1)
    others = [f"b[0, :{width}]", "b[:, :1]", "b[::-1, 1:2]", "b[:, ::2]", "b[0, ::-2]", "b[0, 0]"]
    for other in others:
        agrees(f"np.maximum(a, {other}), {other} + a, np.add(a, {other}, out=a)", a=a, b=b)
        agrees(f"np.where(b[:, :1] != 0, a, {other}), a[:, None] + a[:3]", a=a, b=b)
        agrees(f"a.__setitem__(..., {other})", a=a, b=b)
    agrees("a.sum(1), (0 * a).sum(1), a[::2].sum(1), b[:, ::2].sum(1)", a=a, b=b)


def test_kernel_longer_than_half_of_a_large_signal():
    agrees("np.convolve(a, b, 'same')[-3:]", a=numpy.ones(1 << 16, "D"), b=numpy.ones(33_000, "h"))


@pytest.mark.parametrize("symbol", "+ - * / // % ** & | ^ << >> < <= == != > >=".split())
def test_operators(symbol):
    for dtype, scalar in itertools.product(DTYPES, [*SCALARS, "'text'", "None", "[1, 2, 3]"]):
        agrees(f"a {symbol} ({scalar})", a=sample(dtype, 3))
        agrees(f"({scalar}) {symbol} a", a=sample(dtype, 3))
        if symbol not in ("<", "<=", "==", "!=", ">", ">="):
            agrees(f"exec('a {symbol}= {scalar}')", a=sample(dtype, 3))


EXPRESSIONS = """
a + b; a.T * b.T; a.T - b.T.copy(); a[::-1] * b[:, ::-1]; a + b[0]; a * b[:, :1]; a[:, None] - b[:2]
a + b.astype('f'); a * (b > 0); a.astype(int) / 3; np.add(a, b, out=a); np.add(a, 1, out=b.T)
np.add(a[1:], a[:-1], out=a[1:]); np.add(a[0], 1, out=b); np.add(a, b, out=a[0]); a + b[1:]; a / 0
np.where(a != b, a, b); np.where(a != b, a, 0); np.where(a[0] == b, 1, 2.5); np.where(a, b, 1)
np.where(a.T == b.T, a.T, 1000); np.clip(a, -1, 2); a.clip(None, 1); np.clip(a, b, 2.5)
a.clip(2, 1); a.sum(); a.sum(0); a.sum(1); a.sum(axis=-1, keepdims=True); a.sum((0, 1)); a.sum(2)
a.sum((0, 0)); a.T.sum(); a.T.sum(0); a.T.sum(1, keepdims=True); a[:, 0].sum(); a[::2].sum(1)
a[:0].sum(0); a.sum(()); a[None].sum(0); a.reshape(2, -1, a.shape[1]).sum(1)
a.reshape(2, -1, a.shape[1]).sum((0, 2)); a.max(); a.max(0); a.min(1); a[:0].max(); a[:9].prod(0)
a[:, :9].prod(1); a.any(0); a.all(1); a.all(); a.mean(); a.mean(0); np.mean(a, 1, keepdims=True)
a.var(); a.std(0); a.var(1, ddof=1); a.std(ddof=10**9); a.argmax(); a.argmin(1); a.argmax(0)
a[0].argmax(0); a.cumsum(); a.cumsum(1); a.cumsum(0); a.copy(); a.T.copy(); np.copy(a.T)
np.array(a[::2].T); np.array(np.broadcast_to(a[0], a.shape)); a.astype('f'); a.T.astype('D')
a.astype(int); a.astype(bool); a.T.flatten(); np.ascontiguousarray(a.T); a.fill(2); a.fill(2.5)
a.fill(10**30); np.copyto(a, b[0]); a.ravel(); a.T.ravel(); a.reshape(-1, 2); a.reshape((1, -1, 2))
a.reshape(-1, -1); a.reshape(7); np.reshape(a, -1); a.reshape(a.shape); a[np.array([0, -1, 1])]
a[np.array([[1], [0]])]; a[np.array([0, 10**7])]; a[a != b]; a[b[:, 0] != 1]; a[(a != b)[1:]]
a.ravel()[np.arange(a.size)[::-1].copy()]; np.take(a, np.array([1, 0]), 0); a.__setitem__(a != b, 1)
a.__setitem__(a != b, 1.5); a.__setitem__(a != b, -1); a.__setitem__(0, b[1])
a.__setitem__(np.s_[1:], a[:-1]); a.__setitem__(np.s_[::-1], a); a.__setitem__(..., b[1:])
a.__setitem__(..., 300); a.__setitem__(0, np.float64('nan')); a.__setitem__((0, 0), 2**63)
np.concatenate([a, b]); np.concatenate((a, b), 1); np.concatenate([a.T, b.T]); np.stack([a, b], -1)
np.concatenate([a, b[:, 1:]]); np.stack([a, b[1:]]); np.vstack([a[0], b[0]]); np.hstack([a, b])
np.column_stack([a[0], b[0]]); np.array([a, b]); np.array([a.T, b.T]); np.array([a, b[0]])
np.roll(a, 1, 0); np.roll(a, -5, 1); np.roll(a[0], 7); np.roll(a, 1); np.diff(a); np.diff(a, axis=0)
np.zeros_like(a); np.ones_like(a.T); np.ones_like(a, int); np.full(a.shape, 2, a.dtype)
np.outer(a[0], b[0]); a[:9] @ b[:9].T; a @ b[0]; a[:, 0] @ b; a[0] @ b[0]; a[:9] @ a[:9].T
a @ b[:1]; np.dot(a[0], b[0]); a.dot(b[0]); np.dot(a[:9], b[:9].T); np.dot(a[:, 0].copy(), b)
np.linalg.norm(a); np.linalg.norm(a, axis=1); np.sort(a); np.sort(a, 0); a.argsort()
np.median(a, 1); a.round(1); np.searchsorted(np.sort(a[0]), b); np.fft.fft(a)
np.fft.rfft(a, axis=0); np.fft.fft2(a); np.fft.irfft2(a); np.fft.rfft2(a); np.fft.ifft2(a)
np.convolve(a.ravel(), b[0, :4]); np.convolve(a.ravel(), b.ravel()[:20], 'same')
np.polyval(b[0, :3], a); np.correlate(a.ravel(), b[0, :4])
np.correlate(a.ravel(), b.ravel()[:4], 'same'); np.interp(a, np.arange(3.0), b[0, :3])
a[::-1, ::-1] - b[:, ::-1]; np.add(a[::-1], 1, out=b[::-1]); a[::-1, ::-1].fill(1); a.real; a.T.imag
a.conj(); a.T.conjugate(); a[:, 0].reshape(2, -1); a.T.reshape(2, -1); a[:, ::-1].flatten()
a.astype('F'); a.astype('e'); a * b.astype('F'); a[:, :2] * (b[:, :2] != 0).copy(); a[a != a] + 1
a.__setitem__((0, 0), 1j); a.__setitem__((0, 0), np.float32(2.5)); a.__setitem__((0, 0), '3')
a.reshape(-1, 2, 3) @ b.reshape(-1, 3, 2)
"""


@pytest.mark.parametrize("expression", EXPRESSIONS.replace("\n", ";").strip(";").split(";"))
def test_expression(expression):
    cases = [(dtype, (6, 3)) for dtype in "?BilefdD"] + [("d", (10, 33)), ("f", (40, 8))]
    cases += [("d", (600, 303)), ("f", (100_002, 3)), ("l", (18, 9000)), ("?", (3000, 402))]
    for dtype, shape in cases:
        if shape[1] > 1000 and "outer" in expression:
            continue
        agrees(expression.strip(), a=sample(dtype, *shape), b=sample(dtype, *shape, seed=1))


@pytest.mark.parametrize(
    "expression",
    [
        *(f"np.array({items})" for items in ("[1, 2]", "[1, 2.5]", "[[1, 2], (3, 4.0)]", "[[]]")),
        *(f"np.array({items})" for items in ("[True, 1]", "[2**63, 1.0]", "[[1], [1, 2]]")),
        *(f"np.zeros({shape})" for shape in ("3", "()", "(2, 0)", "-1", "(2, 2.0)", "2**62")),
        *("np.ones((2, 1), bool)", "np.full(2, 1)", "np.full(2, 300, 'b')", "np.full(2, 1.5, int)"),
        *("np.eye(3)", "np.eye(0)", "np.eye(-1)", "np.arange(4)", "np.arange(-1)", "np.arange(0)"),
        *("np.linalg.inv(m)", "np.linalg.inv(m.T)", "np.linalg.inv(0 * m)", "np.linalg.inv(m[1:])"),
        *("np.linalg.solve(m, m[0])", "np.linalg.solve(m, m[:, :2])", "np.linalg.solve(m, m[1:])"),
        *("np.linalg.cholesky(m @ m.T)", "np.linalg.cholesky(-m @ m.T)", "np.cross(m[0], m[:, 1])"),
    ],
)
def test_creation_and_small_matrices(expression):
    agrees(expression, m=sample("d", 3, 3))


KEYS = [0, -1, 5, None, ..., slice(None), slice(1, None, 2), slice(None, None, -1), slice(9, 1)]
KEYS += [slice(None, None, 0), slice(0.5), True, numpy.int64(1), numpy.uint8(1), 1.0, 2**70]


def test_basic_indexing():
    a = sample("d", 3, 4)
    for length in (0, 1, 2, 3):
        for key in itertools.product(KEYS[: 16 if length < 3 else 7], repeat=length):
            text = repr(key).replace("Ellipsis", "...")
            agrees(f"a[{text}]", a=a)
            agrees(f"a.__setitem__({text}, 7)", a=a)


def test_recycled_arrays_start_clean():
    for _ in range(3):
        frozen = ax.ones(4) + 1
        frozen.flags.writeable = False
        view = frozen[1:]
        assert not view.flags.writeable and view.base is frozen
        del frozen, view
        fresh = ax.ones(8, "f") * 2
        assert fresh.flags.writeable and fresh.base is None and fresh.strides == (4,)
        assert fresh[::2].flags.writeable and not fresh[::2].flags.contiguous


@pytest.mark.parametrize("size", [8, 100_000])
def test_memory_in_use_is_never_recycled(size):
    kept = [lambda a: a[1:], numpy.asarray, memoryview, lambda a: a.__array__(), numpy.from_dlpack]
    survivors = [keep(ax.ones(size) + 1) for keep in kept]
    clutter = [ax.zeros(size) + 5 for _ in range(20)]
    assert all(numpy.all(numpy.asarray(survivor) == 2) for survivor in survivors)
    assert all((array == 5).all() for array in clutter)


def masks(shape):
    rng, count = numpy.random.default_rng(0), numpy.prod(shape)
    yield from (rng.random(shape) < share for share in (0, 0.002, 0.05, 0.5, 0.998, 1))
    yield (numpy.arange(count) % 500 < 200).reshape(shape)
    yield (rng.integers(0, 256, shape, "B") * (rng.random(shape) < 0.9)).astype("B").view(bool)


@pytest.mark.parametrize("dtype", "?hefdD")
@pytest.mark.parametrize("view", ["a.ravel()", "a.ravel()[::-2]", "a", "a.T", "a[::-1, :4]"])
def test_masks_of_every_density(dtype, view):
    for shape in [(5, 13), (70, 131), *[(900, 700)] * (dtype in "?d")]:
        a = sample(dtype, *shape)
        for mask in masks(eval(view).shape):
            agrees(f"{view}[m], {view}.__setitem__(m, 1), np.where(m, 0, {view})", a=a, m=mask)


def test_every_ufunc_has_a_shortcut_that_runs():
    for name in UFUNCS:
        op = getattr(ax, name)
        codes = [code for code in "dl" if any(loop.startswith(code) for loop in op.types)]
        if op.nout == 1 and codes:
            operands = [ax.ones(9, loop) for loop in {"ldexp": "dl"}.get(name, codes[0] * op.nin)]
            before = calls_to_numpy()
            with numpy.errstate(all="ignore"):
                op(*operands)
            assert calls_to_numpy() == before, name


A, V, M = sample("d", 6, 4), sample("d", 3), sample("d", 3, 3) + 9 * numpy.eye(3)
LARGE, ROWS = sample("d", 400, 400), numpy.array([2, 0])
BY_AXES = {"axes": (0,), "keepdims": False}
# For each row with a shortcut, the arguments of a call that it must take; a dict holds keywords.
TAKEN = {
    **dict.fromkeys(
        """amax amin argmax argmin array copy cumsum diff linalg.norm max mean min snapshot
        ndarray.copy ndarray.flatten ones_like prod ravel std sum var zeros_like""".split(),
        (A,),
    ),
    **dict.fromkeys("column_stack concatenate hstack stack vstack".split(), ([A, A],)),
    **dict.fromkeys(("all", "any"), (A > 0,)),
    **dict.fromkeys(("astype", "ndarray.astype"), (A, numpy.float32)),
    **dict.fromkeys(("prims.where", "where"), (A > 0, A, 2)),
    **dict.fromkeys(("clip", "ndarray.clip"), (A, 0, 1)),
    **dict.fromkeys(("ndarray.conj", "ndarray.conjugate"), (A * 1j,)),
    **dict.fromkeys(("gather", "getitem"), (A, ROWS)),
    **dict.fromkeys(("linalg.cholesky", "linalg.inv", "matrix_inverse"), (M @ M.T,)),
    **dict.fromkeys(("reshape", "ndarray.reshape"), (A, (4, 6))),
    **dict.fromkeys(("reduce_max", "reduce_min", "reduce_sum"), (A, BY_AXES)),
    **dict.fromkeys(("arange", "empty", "eye", "ones", "zeros"), (3,)),
    **dict.fromkeys(("cross", "outer"), (V, V + 1)),
    **dict.fromkeys(("dot", "matmul", "linalg.solve"), (M, V)),
    "asarray": ([1.0, 2.0],),
    "ascontiguousarray": (A.T,),
    "cast_product": (A.astype("e"), numpy.eye(4, dtype="e"), {"dtype": numpy.dtype("f")}),
    "copyto": (A, 2 * A),
    "empty_like": (A,),
    "full": (3, 2.5),
    "ndarray.fill": (A, 2),
    "roll": (V, 1),
    "rounded_scale": (A.astype(ax.bfloat16),) * 2,
    "scan_sum": (A, {"axis": 1}),
    "setitem": (A, A > 0, 1.0),
    "take": (A, ROWS, 0),
    **dict.fromkeys(FOR_LARGE_ARRAYS, (LARGE,)),
    **dict.fromkeys(("convolve", "correlate"), (LARGE.ravel(), A.ravel())),
    **dict.fromkeys(("median", "round"), (LARGE, 1)),
    "interp": (LARGE, numpy.sort(V), V),
    "polyval": (V, LARGE),
    "searchsorted": (numpy.sort(V), LARGE),
}


@pytest.mark.parametrize("name", [*SHORTCUTS, *FOR_LARGE_ARRAYS, "matmul"])
def test_the_shortcut_runs(name):
    *args, options = TAKEN[name] if type(TAKEN[name][-1]) is dict else (*TAKEN[name], {})
    theirs = [x.copy("K") if type(x) is numpy.ndarray else x for x in args]
    ours = [ax.array(x) if type(x) is numpy.ndarray else x for x in args]
    before = calls_to_numpy()
    got = ax.ops[name](*ours, **options)
    assert calls_to_numpy() == before
    want = ax.ops[name].reference(*theirs, **options)
    if "empty" in name:
        assert got.shape == want.shape
    else:
        same(*((ours[0], theirs[0]) if want is None else (got, want)))


def test_assignments_take_a_shortcut_and_other_calls_are_counted():
    a, before = ax.zeros((3, 4), "e"), calls_to_numpy()
    operator.setitem(a, ..., 1), operator.setitem(a, 0, a[1]), a + a, -a
    assert calls_to_numpy() == before
    ax.zeros(3, "g") + 1
    assert calls_to_numpy() == before + 2
