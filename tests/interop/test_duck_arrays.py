"""pandas, xarray and masked operands keep their meaning under a transform, or are refused.

Each model takes a library and two parameters. Its oracle is itself, on plain NumPy.
"""

import numpy
import pandas
import pytest
import xarray

import arrayx as ax
from checks import check_gradient, close, differences, each_function
from row_calls import CALLS

NAN = numpy.nan
POINT = numpy.array([0.7, -1.3])

DATA = pandas.DataFrame(
    {
        "x": [1.0, 2.0, 3.0, 5.0, 4.0],
        "y": [1.0, NAN, 2.0, 7.0, -1.0],
        "count": [3, 1, 4, 1, 5],
        "site": list("ababc"),
    },
    index=[10, 11, 12, 13, 14],
)
X, Y, BOTH = DATA.x, DATA.y, DATA[["x", "y"]]
SHUFFLED = pandas.Series([1.0, 2.0, 3.0, 8.0], index=[13, 11, 10, 99])
MASKED = numpy.ma.array([[1.0, -999.0, 3.0], [0.0, 2.0, -4.0]], mask=[[0, 1, 0], [0, 0, 0]])
ROWS = xarray.DataArray([1.0, 2.0, NAN], dims="t", coords={"t": [0, 1, 2]})
COLUMNS = xarray.DataArray([1.0, 3.0, 7.0], dims="s")
GRID = xarray.DataArray(numpy.arange(9.0).reshape(3, 3), dims=("s", "t"), coords={"t": [2, 1, 0]})


def same_under_transforms(model):
    check_gradient(model, POINT)
    want = differences(lambda k: model(numpy, k), POINT)
    close(ax.grad(lambda k: model(numpy, k))(POINT), want, 1e-6, 1e-6)
    batch = numpy.stack([POINT, 2 * POINT])
    close(ax.vmap(lambda k: model(ax, k))(batch), [model(numpy, k) for k in batch])
    close(ax.vmap(ax.grad(lambda k: model(ax, k)))(batch)[0], want, 1e-6, 1e-6)


def updated_in_place(np, k):
    total = k[0] * X
    total += k[1] * Y
    total[total > 0] = k[1] * k[1]
    buffer = np.ones(5) * k[0]
    buffer[:2] = (k[1] * X).iloc[3:]
    buffer += X.iloc[::-1]
    total += k[0]
    return total.sum() + (buffer * X).sum()


@each_function(
    "model",
    lambda np, k: ((k[0] * X + k[1] - Y) ** 2).mean(),
    lambda np, k: ((Y - X * k[0] - k[1]) ** 2).sum(),
    lambda np, k: (k[0] * X * SHUFFLED + k[1]).sum(),
    lambda np, k: np.maximum(k[0] * X, k[1] + SHUFFLED).sum(),
    lambda np, k: (k[0] * X).add(k[1] * SHUFFLED, fill_value=1).pow(2).sum(),
    lambda np, k: (k[0] * Y + X ** k[1]).std(),
    lambda np, k: np.std(k[0] * Y) + np.var(k[1] * Y, ddof=1) + (k[0] * Y).sem(),
    lambda np, k: np.sum(np.exp(k[1] * Y) / np.power(X, k[0])),
    lambda np, k: (k[0] * Y).median() * (k[1] * Y).max() + np.min(k[0] * Y) + (k[1] * Y).prod(),
    lambda np, k: (k[0] * Y + k[1]).cumsum().sum() + (k[1] * Y).cummin().mean(),
    lambda np, k: (k[0] * Y + k[1]).diff().abs().sum() + (k[0] * X).shift(2).sum(),
    lambda np, k: (k[0] * Y).fillna(3).sum() + (k[1] * Y).dropna().iloc[1] + (k[0] * X).loc[13],
    lambda np, k: (k[0] * Y)[k[1] * Y < 0].sum() + (k[1] * X).where(Y > 1, 2.0).sum(),
    lambda np, k: (k[0] * Y).clip(0, 2).sum() + np.clip(Y, k[1] + 1, 3).sum(),
    lambda np, k: (k[0] * X).sort_values(ascending=False).iloc[0] * (k[1] * Y).idxmin(),
    lambda np, k: ((k[0] * Y + k[1]).groupby(DATA.site).mean() ** 2).sum(),
    lambda np, k: (DATA.assign(fit=k[0] * X + k[1]).groupby("site").fit.sum() ** 2).sum(),
    lambda np, k: (k[0] * X + k[1]).groupby(DATA.site).max().sum(),
    lambda np, k: DATA.assign(fit=k[0] * X).eval("fit - y", engine="python").mean() * k[1],
    lambda np, k: pandas.concat([k[0] * X, Y, k[1] * Y]).mean(),
    lambda np, k: (k * BOTH).mean().sum(),
    lambda np, k: ((BOTH * k).sum(axis=1) ** 2).sum() + (BOTH - k[0]).y.var(),
    lambda np, k: np.sum(k[0] * DATA["count"].to_numpy() + (k[1] * X).to_numpy() ** 2),
    lambda np, k: (k[0] * X).values.std() + (k[1] * DATA["count"]).astype(float).sum(),
    lambda np, k: np.dot(k[0] * X, k[1] * X) + np.linalg.norm(k[0] - X),
    lambda np, k: (k[0] * X) @ (X + k[1]).iloc[::-1] + (k[0] * np.ones(5)) @ X,
    lambda np, k: (k @ BOTH.dropna().T).mean() + ((k * BOTH.dropna()) @ np.ones(2)).sum(),
    lambda np, k: np.polyval(k, X).std() + np.average(X, weights=np.exp(k[0] * X)),
    lambda np, k: np.concatenate([k[0] * X, X]).std() + np.nanmean(k[1] * Y),
    lambda np, k: np.where(Y > 1, k[0] * X, k[1]).sum() + k[DATA["count"] % 2].sum(),
    lambda np, k: np.std(k[0] * DATA.index),
    lambda np, k: (k[0] * Y + X).groupby(DATA.site).std().sum() + (k * BOTH).sem(axis=1).sum(),
    lambda np, k: (
        np.clip(X.iloc[::-1], k[0] * Y, None).iloc[1] + (k[1] * Y).to_numpy(na_value=0).sum()
    ),
    lambda np, k: np.clip(k[0] * X, SHUFFLED, None).sum() * k[1],
    updated_in_place,
)
def test_pandas(model):
    same_under_transforms(model)


def masked_in_place(np, k):
    residuals = k[0] * MASKED
    row = residuals[1]
    row += k[1] / MASKED[1]
    return (residuals**2).sum()


@each_function(
    "model",
    lambda np, k: ((k[0] - MASKED) ** 2).sum() + (MASKED * k[1]).mean(),
    lambda np, k: (k[0] / MASKED).sum() + np.log(k[1] * MASKED).sum(),
    lambda np, k: np.sqrt(MASKED + k[0]).mean() + ((MASKED + k[1]) ** 0.5).sum(),
    lambda np, k: np.std(k[0] * MASKED) + (k[1] * MASKED).var(0, ddof=1).sum(),
    lambda np, k: (k[0] * MASKED).min() * np.max(k[1] * MASKED, axis=1).prod(),
    lambda np, k: (k[0] * MASKED).filled(2).sum() + (k[1] * MASKED).compressed().std(),
    lambda np, k: (k[0] * MASKED).T[1:].ravel().cumsum().sum() + abs(-(k[1] * MASKED))[0, 2],
    lambda np, k: (k[0] * MASKED)[k[1] * MASKED < 0].sum() / (k[0] * MASKED).count(),
    lambda np, k: np.polyval(k, MASKED).sum() + np.clip(MASKED, k[1], 2.5).mean(),
    lambda np, k: np.where(MASKED.mask, k[0], MASKED).sum() * k[1],
    lambda np, k: np.kron(k, MASKED[1]).sum(),
    lambda np, k: np.log(np.sort(k[0] * MASKED[1]) - 0.5).mean(),
    lambda np, k: (k[0] * numpy.ma.masked_values(MASKED.data, -999)).filled().sum(),
    masked_in_place,
)
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:divide by zero")
def test_masked(model):
    same_under_transforms(model)


@each_function(
    "model",
    lambda np, k: (k[0] * ROWS * COLUMNS + k[1]).sum(),
    lambda np, k: ((GRID * k[0] - ROWS * k[1]) ** 2).mean("s").sum(),
    lambda np, k: np.sqrt((np.exp(k[0] * ROWS) + k[1] * GRID).var()),
    lambda np, k: np.sum(np.maximum(k[0] * GRID, k[1] + 3).sel(t=1)),
    lambda np, k: (k[0] * ROWS).std(ddof=1) + (k[1] * ROWS).max() + (k[0] * GRID).median(),
    lambda np, k: (k[0] * GRID).where(COLUMNS > 2).mean() + (k[1] * ROWS).fillna(2).sum(),
    lambda np, k: xarray.dot(k[0] * GRID, k[1] + COLUMNS).cumsum("t").diff("t").sum(),
    lambda np, k: (k[0] * GRID).weighted(COLUMNS).mean() * xarray.DataArray(k[1]),
    lambda np, k: (xarray.DataArray(k, dims="p") * COLUMNS).T.isel(p=1).sum() * k[0],
    lambda np, k: np.linalg.norm(np.exp(k[0] * COLUMNS)) + np.nanmean(k[1] * ROWS),
    lambda np, k: np.where(COLUMNS > 2, k[0] * COLUMNS, 0).sum() + np.median(k[1] * GRID),
    lambda np, k: (k[0] * xarray.Dataset({"a": ROWS, "b": GRID})).sum().a * k[1],
)
def test_xarray(model):
    same_under_transforms(model)


def test_xarray_on_untracked_arrays():
    line = xarray.DataArray(ax.array([1.0, 3.0, 5.0]), dims="t", coords={"t": [0, 1, 2]})
    close(line.polyfit("t", 1).polyfit_coefficients, [2, 1])
    assert numpy.all(line > 0) and not numpy.any(line > 5)
    plain = line.copy(data=numpy.array([1.0, 3.0, 5.0]))
    for name in "sum prod mean std var min max cumsum cumprod argsort round".split():
        close(getattr(numpy, name)(line), getattr(numpy, name)(plain))
    for skipna in (True, False):
        for name in "sum prod mean std var min max median cumsum cumprod argmax".split():
            close(*[getattr(x, name)("t", skipna=skipna) for x in (line, plain)])


def test_labelled_outputs_are_taken_by_position():
    close(ax.jacfwd(lambda k: k[0] * X + k[1])(POINT), numpy.stack([X, numpy.ones(5)], 1))
    close(ax.jacrev(lambda k: k * COLUMNS)(2.0), COLUMNS.values)
    close(ax.vmap(lambda k: k * X)(POINT), numpy.outer(POINT, X))


def test_device_arrays_keep_the_meaning_too():
    k = ax.asarray(POINT, device="pretend:0")
    close((k[0] * Y).std(), (POINT[0] * Y).std())
    close((k[0] * MASKED).sum(), (POINT[0] * MASKED).sum())
    assert (k[0] * ROWS * COLUMNS).dims == ("t", "s")


class Metres(numpy.ndarray):
    def __mul__(self, other):
        raise AssertionError


class Tagged(numpy.ndarray):
    source = "a file"


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("MaskedArray", lambda k: ax.average(MASKED[0, :2], weights=k)),
        ("MaskedArray", lambda k: ax.kron(k, MASKED)),
        ("MaskedArray", lambda k: numpy.median(k[0] * MASKED)),
        ("MaskedArray", lambda k: ax.asarray(k[0] * MASKED)),
        ("MaskedArray", lambda k: numpy.ma.cov(k[0] * MASKED)),
        ("MaskedArray", lambda k: k @ MASKED),
        ("MaskedArray", lambda k: k[0] * MASKED[0] - X[:3]),
        ("MaskedArray", lambda k: numpy.multiply(k[0] * MASKED[0], COLUMNS)),
        ("Metres", lambda k: k * numpy.ones(2).view(Metres)),
        ("Series", lambda k: k[0] * Y.astype("Float64")),
        ("Series", lambda k: (k[0] * X).skew()),
        ("Index", lambda k: k[0] * pandas.Index([1.0, NAN])),
        ("DataArray", lambda k: ax.linalg.solve(k[0] * ax.eye(3), COLUMNS)),
    ],
)
def test_refusals_name_the_type(name, use):
    with pytest.raises(TypeError, match=name):
        ax.grad(lambda k: use(k).sum())(POINT)


def test_a_subclass_with_no_meaning_of_its_own_is_read():
    close(ax.grad(lambda k: (k * POINT.view(Tagged)).sum())(POINT), POINT)


def with_a_mask(x):
    return numpy.ma.array(x, mask=numpy.arange(x.size).reshape(x.shape) == x.size // 2)


def with_an_index(x):
    index = numpy.arange(len(x))[::-1]
    return (pandas.Series if x.ndim == 1 else pandas.DataFrame)(x, index) if x.ndim < 3 else x


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("wrap", [with_a_mask, with_an_index, xarray.DataArray])
def test_every_row_keeps_the_meaning_or_refuses(wrap):
    """One operand is a duck array, and the others are tracked."""

    def summary(results):
        return [(type(x).__name__.removeprefix("Tracked"), x.sum()) for x in results]

    wrong, compared = [], 0
    for call in CALLS:
        if call.is_complex or ax.ops[call.row].reference is None or len(call.arrays) < 2:
            continue
        if call.row.endswith(("_pullback", "rounded_scale", "normalized_by")):
            continue  # only rules and bodies call these, with arrayx's own arrays
        for place in (k for k, x in enumerate(call.arrays) if x.ndim):
            found = []

            def run(*arrays, np, call=call, place=place, found=found):
                given = [*arrays[:place], wrap(call.arrays[place].copy()), *arrays[place + 1 :]]
                found.append(summary(call(*given, np=np)))
                return 0.0

            try:
                run(*map(numpy.array, call.arrays), np=numpy)
                ax.vjp(lambda *x, run=run: run(*x, np=ax), *map(ax.array, call.arrays))
            except Exception:
                continue
            compared += 1
            for (theirs, want), (ours, got) in zip(*found, strict=True):
                lost_labels = theirs in ("Series", "DataFrame", "DataArray") and ours != theirs
                if lost_labels or not numpy.allclose(numpy.asarray(got), want, equal_nan=True):
                    wrong.append((call.label, place))
    assert wrong == [] and compared > 100


def test_the_masked_constant_stays_masked():
    def f(k):
        assert k * MASKED[0, 1] + k is sum((k * MASKED)[0]) is numpy.ma.masked
        return k

    ax.grad(f)(1.0)


HOLDERS = pytest.mark.parametrize(
    "data", [Y, BOTH, ROWS, MASKED], ids=lambda data: type(data).__name__
)


def total(data):
    return data.sum().sum()


@HOLDERS
def test_stop_gradient_and_aux_give_plain_objects(data):
    def f(k):
        stopped = ax.stop_gradient(k * data)
        assert type(stopped) is type(data)
        return total(stopped) * k, k * data

    slope, aux = ax.grad(f, has_aux=True)(2.0)
    close(slope, total(2 * data))
    assert type(aux) is type(data) and total(aux) == total(2 * data)


@HOLDERS
def test_custom_rules_apply_and_see_the_duck_array(data):
    def rounded(x):
        assert type(x) is type(data)
        return numpy.round(x)

    forward, backward = ax.custom_jvp(rounded), ax.custom_vjp(rounded)
    forward.defjvps(lambda t, out, x: 3 * t)
    backward.defvjp(lambda x: (rounded(x), None), lambda _, g: (3 * g,))
    for custom in (forward, backward):
        value, slope = ax.value_and_grad(lambda k, custom=custom: total(custom(k * data)))(1.3)
        close(value, total(numpy.round(1.3 * data)))
        close(slope, 3 * total(data))


def test_a_tracked_series_may_be_mapped():
    close(ax.grad(lambda k: ax.vmap(ax.square)(k * X).sum())(1.0), 2 * (X**2).sum())


def test_a_plain_series_cannot_take_a_tracked_value_in_place():
    with pytest.raises(TypeError, match=r"pandas.*would drop the derivative"):
        ax.grad(lambda k: X.copy().__iadd__(k).sum())(1.0)
