"""`numpy.ma` on tracked values gives NumPy's masks and values, and the slopes of those."""

import numpy
import pytest

import arrayx as ax
from checks import close, differences

X = numpy.array([[0.7, -1.3, 2.1, 0.4], [1.9, 0.2, -0.6, 3.0], [-2.2, 1.1, 0.9, 1.6]])
MASK = numpy.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 0, 0, 1]], bool)
DATA = numpy.ma.array(numpy.cos(3 * X), mask=X > 1.7)
GAPS = numpy.where(MASK, [numpy.nan, numpy.inf, numpy.nan, -numpy.inf], 0.0)


def assigned(ma, x):
    m = ma.array(x, copy=True)
    m[0, 1] = ma.masked
    m[m > 2.5] = ma.masked
    m[2] = ma.masked_less(x[1] ** 2, 0.1)
    m[0, 1] = x[0, 0] ** 3
    m.mask |= X < -0.5
    m *= x
    return m


def written_through(ma, x):
    y = x * 1
    ma.array(y, mask=MASK).__iadd__(x)
    ma.masked_less(y, 0).__imul__(x)
    return y


ESSENTIALS = [
    lambda ma, x: ma.array(x, mask=MASK).mean(),
    lambda ma, x: ma.sum(ma.sqrt(x) * DATA, axis=0),
    lambda ma, x: ma.masked_invalid(x + GAPS) ** 2,
]
OTHERS = [
    lambda ma, x: ma.masked_array(x, MASK, fill_value=9.0).filled(),
    lambda ma, x: ma.MaskedArray(data=x, mask=MASK, dtype=complex, ndmin=3).sum(0).filled(0).real,
    lambda ma, x: ma.array([x[0, 0], 2.0, x[1, 1] ** 2], mask=[0, 1, 0]),
    lambda ma, x: ma.array([DATA[0] * x[0], ma.log(x[1])]),
    lambda ma, x: ma.array(DATA * x, mask=MASK),
    lambda ma, x: ma.array(DATA, mask=x < 0) * x,
    lambda ma, x: ma.asarray(x) * ma.array(x[0, 0]),
    lambda ma, x: ma.masked_where(x < 0, x) + ma.masked_where(DATA > 0.5, x),
    lambda ma, x: ma.masked_less(x, 0) * ma.masked_greater_equal(x, x[0, 2] - 0.05),
    lambda ma, x: ma.masked_inside(x, 0, 1) - ma.masked_outside(x, -2, 2),
    lambda ma, x: ma.masked_values(numpy.where(MASK, -999, x), -999),
    lambda ma, x: ma.masked_equal(x * ~MASK, 0),
    lambda ma, x: ma.fix_invalid(x + GAPS, fill_value=5.0),
    lambda ma, x: ma.log(x) + ma.exp(x) * ma.arcsin(x),
    lambda ma, x: ma.power(x, 1.5) + ma.power(2.0, x * DATA),
    lambda ma, x: ma.divide(x, ~MASK * x**2) + ma.abs(x),
    lambda ma, x: ma.maximum(x, DATA) + ma.hypot(x, [1, 2, 3, 4]),
    lambda ma, x: ma.mean(ma.array(x, mask=MASK), 0),
    lambda ma, x: ma.std(ma.array(x, mask=MASK), 0) + ma.var(x * DATA, ddof=1),
    lambda ma, x: ma.var(ma.array(x, mask=MASK), 0, ddof=1),
    lambda ma, x: ma.min(ma.array(x, mask=MASK), 0) * ma.max(x * DATA) + ma.ptp(x * DATA, 0),
    lambda ma, x: ma.prod(x * DATA, axis=1) + ma.cumprod(x * DATA, 1)[:, 1] + ma.cumsum(x)[:3],
    lambda ma, x: ma.anom(x * DATA, 1),
    lambda ma, x: ma.average(x * DATA) + ma.average(DATA, weights=x**2),
    lambda ma, x: ma.average(ma.array(x, mask=MASK), 0, x[:, 0] ** 2, keepdims=True),
    lambda ma, x: ma.average(x, 1, ma.exp(x * DATA), returned=True)[1],
    lambda ma, x: ma.median(x * DATA) + ma.median(ma.array(x, mask=MASK), axis=0),
    lambda ma, x: ma.dot(x * DATA, x.T) + DATA.dot(x.T) + (x * DATA).dot(DATA.T),
    lambda ma, x: ma.dot(ma.array(x, mask=X > 2.5), x.T, strict=True),
    lambda ma, x: ma.outer(x[0] * DATA[0], x[1]) * ma.inner(x[1], DATA[1]),
    lambda ma, x: ma.where(DATA > 0, ma.sqrt(x), x) + ma.where(x > 2, ma.masked, x),
    lambda ma, x: ma.filled(ma.log(x), x[0, 0]) + ma.filled(x) + DATA.filled(x[1, 1]),
    lambda ma, x: ma.getdata(ma.array(x, mask=MASK) * x) + ma.getdata(x) + ma.log(x).data,
    lambda ma, x: x * ma.getmask(ma.sqrt(x)) + ma.getmaskarray(x) + ma.is_masked(x * DATA),
    lambda ma, x: x * ma.count(x * DATA, 0) * ma.isMaskedArray(x * DATA) * (x * DATA).argmax(),
    lambda ma, x: ma.concatenate([x * DATA, ma.sqrt(x), X], axis=1),
    lambda ma, x: ma.stack([x, DATA], -1)[0].T + ma.vstack([x[0], ma.log(x[1])]),
    lambda ma, x: ma.diff(x * DATA) * ma.clip(x * DATA, -1, 1)[:, 1:],
    lambda ma, x: ma.compressed(ma.transpose(ma.reshape(x * DATA, (2, 6)))),
    lambda ma, x: numpy.copy(ma.array(x, mask=MASK)) * numpy.copy(x * DATA, subok=True),
    assigned,
    written_through,
]


def parts(result):
    """Outside `numpy.ma`, so that they do not depend on what is tested."""
    mask = getattr(result, "mask", False)
    values = result.filled(0) if hasattr(result, "mask") else result
    return values, numpy.broadcast_to(mask, result.shape), hasattr(result, "mask")


@pytest.mark.parametrize("ma", [numpy.ma, ax.ma], ids=["numpy", "arrayx"])
@pytest.mark.parametrize(
    "model", ESSENTIALS + [pytest.param(model, marks=pytest.mark.slow) for model in OTHERS]
)
def test_as_in_numpy(model, ma):
    want, mask, is_masked = parts(model(numpy.ma, X.copy()))
    weights = numpy.cos(numpy.arange(want.size)).reshape(want.shape)

    def loss(x):
        values, our_mask, ours_is_masked = parts(model(ma, x))
        assert (values.dtype, ours_is_masked) == (want.dtype, is_masked)
        assert numpy.array_equal(our_mask, mask)
        close(ax.stop_gradient(values), want)
        return (weights * values).sum()

    slopes = differences(lambda x: (weights * parts(model(numpy.ma, x))[0]).sum(), X)
    close(ax.grad(loss)(X), slopes, 1e-6, 1e-6)
    close(ax.jvp(loss, (X,), (X,))[1], (slopes * X).sum(), 1e-6, 1e-6)


@pytest.mark.slow
def test_under_the_other_transforms():
    def spread(x):
        return numpy.ma.log(numpy.ma.masked_greater(x, 2.5)).std()

    ax.testing.check_grads(spread, (X,), 2)
    close(ax.vmap(spread)(X), [spread(row) for row in X])
    close(ax.jit(ax.grad(spread))(X), differences(spread, X), 1e-6, 1e-6)


def test_arrayx_ma_needs_no_rewriting():
    total = eval("lambda x: ma.average(ma.masked_less(x, 0))", {"ma": ax.ma})
    close(ax.grad(total)(X), (X > 0) / (X > 0).sum())


@pytest.mark.parametrize(
    "use",
    [
        lambda x: numpy.ma.array(x, mask=MASK, hard_mask=True),
        lambda x: numpy.ma.array(DATA, fill_value=x[0, 0]),
        lambda x: numpy.ma.add(x, x, out=numpy.ma.zeros(X.shape)),
        lambda x: numpy.ma.dot(x, x.T, out=numpy.ma.zeros((3, 3))),
        lambda x: numpy.ma.fix_invalid(x + GAPS, copy=False),
        lambda x: numpy.ma.corrcoef(x * DATA),
        lambda x: numpy.dot(x * DATA, X.T),  # unlike the methods, these read what is masked
        lambda x: numpy.ptp(x * DATA),
    ],
)
def test_what_would_drop_a_derivative_is_refused(use):
    with pytest.raises(TypeError, match="MaskedArray"):
        ax.grad(lambda x: use(x).sum())(X)
