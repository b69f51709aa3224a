"""Every composite's body gives NumPy's result at NaN, infinities, zeros, ties and empty shapes."""

import numpy
import pytest

import arrayx as ax
from arrayx_signatures.core.rows import Kind
from checks import each_function
from row_calls import CALLS

NAN, INF = numpy.nan, numpy.inf

pytestmark = pytest.mark.filterwarnings("ignore")

# LAPACK may never return from these if it is given an infinity or a NaN.
ITERATIVE = "svd svdvals pinv lstsq cond norm matrix_norm polyfit".split()
# These add in an order of their own, which decides whether infinities of both signs meet.
REGROUPING = ["einsum", "fft.rfftn", "linalg.multi_dot"]
DIFFERENT_BY_DESIGN = {
    "polydiv: f(v, u)",  # a leading zero that carries a derivative stays
    "linalg.eigh: abs(f(m, 'U')[1])",  # repeated eigenvalues leave the vectors open
}
COMPOSITES = [
    call
    for call in CALLS
    if ax.ops[call.row].row.kind is Kind.COMPOSITE and ax.ops[call.row].reference is not None
    if not call.is_complex
    and "as_strided" not in call.row
    and call.label not in DIFFERENT_BY_DESIGN
]


def is_valid(call, operand, values):
    if call.row == "polymul":
        return values[0] != 0  # as for polydiv
    is_ascending = call.names[operand] != "up" or (numpy.diff(values) > 0).all()
    return is_ascending and ("period" not in call.label or call.names[operand] != "up")


def with_special_values(call):
    values = [0.0, NAN, INF, -INF]
    if call.row in REGROUPING or call.row.rpartition(".")[2] in ITERATIVE:
        values = values[: 2 if call.row in REGROUPING else 1]
    for value in values:
        for operand, array in enumerate(call.arrays):
            for places in {(0,), (array.size // 2,), (array.size - 1,), tuple(range(array.size))}:
                arrays = [numpy.array(x) for x in call.arrays]
                arrays[operand].flat[list(places)] = value
                if is_valid(call, operand, arrays[operand]):
                    yield f"{call.names[operand]}.flat{list(places)[:2]} = {value}", arrays
    yield "all equal", [numpy.full_like(x, 0.5) for x in call.arrays]


def with_short_axes(call):
    for old in {length for x in call.arrays for length in x.shape}:
        # For no terms SciPy gives the sign -1, and NumPy drops the axis of `q`.
        has_quirk = "return_sign" in call.label or call.row in ("nanquantile", "nanpercentile")
        for new in (1,) if has_quirk else (0, 1):
            yield (
                f"length {new} for {old}",
                [x[(*[slice(new if n == old else n) for n in x.shape], ...)] for x in call.arrays],
            )


def agree(got, want):
    return len(got) == len(want) and all(
        numpy.shape(ours) == numpy.shape(theirs)
        and ax.result_type(ours) == numpy.result_type(theirs)
        and numpy.allclose(numpy.asarray(ours), theirs, 1e-7, 1e-9, equal_nan=True)
        for ours, theirs in zip(got, want, strict=True)
    )


@pytest.mark.parametrize("call", COMPOSITES, ids=lambda call: call.label)
def test_tracked_call_gives_numpys_result(call):
    wrong = []
    for label, arrays in (*with_special_values(call), *with_short_axes(call)):
        try:
            want = call.expected(arrays)
        except Exception:
            continue
        try:
            got = ax.vjp(call, *map(ax.array, arrays))[0]
        except Exception as error:
            wrong.append(f"{label}: {error!r}")
        else:
            wrong += [] if agree(got, want) else [f"{label}: {got} for {want}"]
    assert not wrong, "\n".join(wrong)


KNOTS = numpy.array([0.0, 1.0, 1.0, 2.0, 4.0, 5.0])
METHODS = """inverted_cdf closest_observation interpolated_inverted_cdf hazen
weibull linear median_unbiased normal_unbiased lower higher midpoint nearest""".split()


@pytest.mark.portable
@each_function(
    "f",
    lambda np, x: [np.interp([-1, 0, 0.5, 1, 2, 3, 4, 5, 6, NAN], KNOTS, x)],
    lambda np, x: [np.interp(x, KNOTS, KNOTS**2), np.interp(x, [1.0], [2.0], -1, 7)],
    lambda np, x: [np.convolve(KNOTS, x[:4], mode) for mode in ("full", "same", "valid")],
    lambda np, x: [np.correlate(x[:3], KNOTS, mode) for mode in ("full", "same", "valid")],
    lambda np, x: [np.gradient(x, np.arange(6.0), edge_order=order) for order in (1, 2)],
    lambda np, x: [np.gradient(x, 0.5, edge_order=2), np.cumsum(x), np.sinc(x), np.unwrap(x)],
    lambda np, x: [np.gradient(x, h, edge_order=2) for h in (np.uint8(2), 10**10, 1e-170)],
    lambda np, x: [np.quantile(x, [0.2, 0.45, 0.6, 1], method=method) for method in METHODS],
    lambda np, x: [np.median(x), np.median(x[:5]), np.nanmedian(x)],
    lambda np, x: [np.polyval(x, [0.0, 2.0]), np.polyder(x), np.vander(x, 3), np.ptp(x)],
    lambda np, x: [np.linalg.norm(x, order) for order in (0, 1, 2, 3, -1, INF, -INF)],
)
def test_at_knots_and_ends(f):
    for value in (NAN, INF, -INF, 0.0):
        for places in (*range(6), [1, 2], [4, 5]):
            x = numpy.array([0.3, -1.2, 2.5, 0.7, 1.9, -0.4])
            x[places] = value
            got = ax.vjp(lambda x: f(ax, x), x)[0]
            assert agree(got, f(numpy, x)), (x, got, f(numpy, x))


def scaled_in_place(np, x):
    target = np.ones(2)
    np.multiply.at(target, np.zeros(len(x), int), x)
    return [target]


@each_function(
    "f",
    lambda np, x: [x.prod(), x.cumprod(), np.multiply.reduceat(x, [0, 4, 6])],
    lambda np, x: [np.geomspace(x[1] ** -1, x[2], 5)],
    scaled_in_place,
)
def test_products_overflow_only_where_numpys_do(f):
    for first in (0.0, 1e-300):
        x = numpy.array([first, 1e200, 1e200, 1e200, 1e-300, 2.0, 3.0])
        assert agree(ax.vjp(lambda x: f(ax, x), x)[0], f(numpy, x))
