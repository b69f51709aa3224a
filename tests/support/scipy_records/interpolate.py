import numpy
import scipy.interpolate as si
import scipy.sparse.linalg

from ._declaring import case, normal, record

X = numpy.array([0.0, 0.7, 1.1, 2.0, 2.4, 3.3, 4.0])
Y, TABLE = normal(7), normal(2, 7, 3)
INSIDE, AROUND = numpy.array([0.2, 1.7, 3.9]), numpy.array([[-0.4, 0.5], [2.27, 4.6]])
GRID = X[:6], X[1:] ** 2
FIELD = normal(6, 6)
POINTS = numpy.array([[0.3, 1.0], [2.9, 9.0], [1.5, 15.0]])
ASTRAY = numpy.array([[[0.3, 1.0], [-1.0, 9.0]], [[1.5, 17.0], [2.27, 3.0]]])
KNOTS = numpy.array([-1.0, -0.6, -0.1, 0.9, 1.9, 4.2, 4.8, 5.3])


def finite(values):
    """NaN has no slope to check."""
    return numpy.where(numpy.isnan(values), 7.0, values)


def fitted(kind, /, *arrays, at=AROUND, **options):
    return case(lambda at, *arrays: finite(kind(*arrays, **options)(at)), at, *arrays)


def constant(interpolant, at=AROUND, *args, **options):
    return case(lambda at: finite(interpolant(at, *args, **options)), at)


def calculus(spline, at):
    values = spline(at, 1), spline.derivative(2)(at), spline.antiderivative(2)(at), spline(at, 4)
    return [*map(finite, values)], spline.integrate(at[0, 0], at[1, 1]), spline.c, spline.x


def periodic(x, y, at):
    spline = si.CubicSpline(x, numpy.append(y, y[0]), bc_type="periodic")
    return calculus(spline, 3 * at)


record(
    "interpolate.CubicSpline",
    fitted(si.CubicSpline, X, Y),
    fitted(si.CubicSpline, X, TABLE, axis=1, bc_type="natural", extrapolate=False),
    fitted(si.CubicSpline, X, Y + 1j * X, at=1.3, bc_type=("clamped", "not-a-knot")),
    case(lambda x, y, a, b: si.CubicSpline(x, y, bc_type=((2, a), (1, b)))(AROUND), X, Y, 0.4, 2.0),
    case(lambda x, y, a, b: si.CubicSpline(x, y, bc_type=((1, a), (2, b)))(AROUND), X, Y, 0.4, 2.0),
    case(lambda x, y, at: calculus(si.CubicSpline(x, y, axis=-2), at), X, TABLE, AROUND),
    *(case(periodic, X[:n], Y[: n - 1], AROUND) for n in (2, 3, 7)),
    *(
        fitted(si.CubicSpline, X[:n], Y[:n], bc_type=ends)
        for n in (2, 3)
        for ends in ("not-a-knot", ("not-a-knot", "natural"))
    ),
    case(lambda a: si.CubicSpline([0, 1, 2, 3], [a, 1, a * a, 0])([0.5, a]), 0.7),
)
record(
    "interpolate.CubicHermiteSpline",
    fitted(si.CubicHermiteSpline, X, Y, Y[::-1]),
    fitted(si.CubicHermiteSpline, X, TABLE, TABLE**2, axis=1, extrapolate="periodic"),
)
record(
    "interpolate.PchipInterpolator",
    fitted(si.PchipInterpolator, X, Y),
    fitted(si.PchipInterpolator, X, normal(9, 7), axis=1, extrapolate=False),
    fitted(si.PchipInterpolator, X[:2], Y[:2]),
)
record(
    "interpolate.PPoly",
    fitted(si.PPoly, normal(3, 6), X),
    fitted(si.PPoly, normal(2, 1, 6), X[::-1], axis=1, extrapolate=False),
    case(lambda c, x, at: calculus(si.PPoly(c, x), at), normal(3, 6), X[::-1], AROUND),
)
record(
    "interpolate.PPoly.__call__",
    constant(si.CubicSpline(X, Y)),
    constant(si.Akima1DInterpolator(X, TABLE, axis=1), AROUND, 1),
)
record("interpolate.PPoly.integrate", case(si.CubicSpline(X, Y).integrate, 3.1, -0.3))


def areas(t, c, at, k=2, **options):
    spline = si.BSpline(t, c, k, **options)
    values = finite(spline.antiderivative(2)(at)), spline.antiderivative().c, spline.derivative().c
    return values, spline.integrate(at[0, 0], at[1, 1]), spline.integrate(3 * at[1, 1], at[0, 1])


record(
    "interpolate.BSpline",
    fitted(si.BSpline, KNOTS, normal(5), k=2),
    fitted(si.BSpline, KNOTS, normal(2, 4), k=3, axis=1, extrapolate="periodic"),
    fitted(si.BSpline, KNOTS, normal(7), k=1, extrapolate=False),
    case(lambda t, c: si.BSpline(t, c, 3).derivative(2).tck[:2], KNOTS, normal(4, 2)),
    case(areas, KNOTS, normal(5), AROUND),
    case(lambda *args: areas(*args, extrapolate=False), KNOTS, normal(5, 2), AROUND),
    case(lambda *args: areas(*args, axis=1, extrapolate="periodic"), KNOTS, normal(2, 5), AROUND),
)
record("interpolate.BSpline.integrate", case(si.make_interp_spline(X, Y).integrate, 3.1, -0.3))
record(
    "interpolate.BSpline.__call__",
    constant(si.BSpline(KNOTS, normal(4), 3)),
    *(constant(si.BSpline(KNOTS, normal(4), 3), nu=nu) for nu in (2, 3)),
)
record(
    "interpolate.make_interp_spline",
    *(fitted(si.make_interp_spline, X, Y, k=k) for k in (3, 0, 1, 2, 5)),
    fitted(si.make_interp_spline, X, TABLE, axis=1, bc_type="natural"),
    case(
        lambda x, y, a: si.make_interp_spline(x, y, bc_type=([(1, a), (2, 0.5)], None))(INSIDE),
        X,
        Y,
        0.3,
    ),
    case(lambda t, y: si.make_interp_spline(X[:5] + 0.01, y, 2, t)(INSIDE), KNOTS, Y[:5]),
)
record(
    "interpolate.splrep",
    case(lambda x, y: si.splrep(x, y)[:2], X, Y),
    case(lambda x, y: si.splev(AROUND, si.splrep(x, y, k=2, s=0)), X, Y),
)
record(
    "interpolate.splev",
    *(
        case(lambda at, o=options: si.splev(at, si.splrep(X, Y, s=1), **o), AROUND)
        for options in ({}, {"der": 1}, {"ext": 1}, {"ext": 3}, {"der": 2, "ext": 3})
    ),
    case(lambda at: si.splev(at, si.splprep([X, Y], s=0)[0]), INSIDE / 4),
    case(lambda at: si.splev(at, si.make_interp_spline(X, Y)), 0.3),
)
record(
    "interpolate.splint",
    case(lambda a, b: si.splint(a, b, si.splrep(X, Y, s=1)), 0.3, 4.5),
    case(lambda x, y: si.splint(x[-1], x[0], si.splrep(x, y)), X, Y),
    case(lambda b: si.splint(0, b, si.splprep([X, Y], s=0)[0]), 0.3),
    case(lambda y: si.splint(-1, 2, si.make_interp_spline(X, y)), Y),
)


def fitpack_methods(x, y, at, **options):
    spline = si.InterpolatedUnivariateSpline(x, y, **options)
    slope, area = spline.derivative(), spline.antiderivative(2)
    parts = [(each(at), each.get_knots(), each.get_coeffs()) for each in (spline, slope, area)]
    return parts, spline.derivatives(at[0, 1]), slope.integral(at[0, 0], at[1, 0])


record(
    "interpolate.InterpolatedUnivariateSpline",
    fitted(si.InterpolatedUnivariateSpline, X, Y),
    fitted(si.InterpolatedUnivariateSpline, X, Y, k=1, ext="const"),
    case(fitpack_methods, X, Y, AROUND),
    case(lambda *args: fitpack_methods(*args, k=1, ext="const"), X, Y, AROUND),
)
record("interpolate.UnivariateSpline", fitted(si.UnivariateSpline, X, Y, s=0, k=4))
record(
    "interpolate.UnivariateSpline.__call__",
    constant(si.UnivariateSpline(X, Y, s=0.5)),
    constant(si.UnivariateSpline(X, Y, k=2, s=0.5), AROUND, 1, "zeros"),
)
record("interpolate.UnivariateSpline.derivatives", case(si.UnivariateSpline(X, Y).derivatives, 1.3))
record("interpolate.UnivariateSpline.integral", case(si.UnivariateSpline(X, Y).integral, 3.1, 0.3))

KINDS = "linear nearest nearest-up previous next zero slinear quadratic cubic".split()
record(
    "interpolate.interp1d",
    fitted(si.interp1d, X, Y, at=INSIDE),
    *(fitted(si.interp1d, X[::-1], TABLE, kind=k, axis=1, fill_value="extrapolate") for k in KINDS),
    fitted(si.interp1d, X, Y + 1j * X, kind=5, bounds_error=False),
    fitted(si.interp1d, X, Y.astype("f4"), at=0.4, kind="nearest", assume_sorted=True),
    case(lambda y, a: si.interp1d(X, y, bounds_error=False, fill_value=(a, 2))(AROUND), Y, 0.3),
    case(lambda y: si.interp1d([0, 0, 1, 1, 2, 4, 4], y)(INSIDE), Y),
    case(lambda y: si.interp1d([0, 1, 1, 2], y)([1, 1.5]), normal(2, 4)),
)
record(
    "interpolate.interp1d.__call__",
    constant(si.interp1d(X, Y), INSIDE),
    *(constant(si.interp1d(X, TABLE, k, 1, bounds_error=False, fill_value=1.0)) for k in KINDS),
    constant(si.interp1d(range(7), range(7)), 0.3),
)


def on_grid(at=POINTS, values=FIELD, grid=GRID, **options):
    def call(x, y, values, at):
        return finite(si.RegularGridInterpolator((x, y), values, **options)(at))

    return case(call, *grid, values, at)


EXACTLY = {"solver": scipy.sparse.linalg.spsolve}  # the default is too rough for differences
record(
    "interpolate.RegularGridInterpolator",
    on_grid(),
    on_grid(ASTRAY, normal(6, 6, 2), bounds_error=False),
    on_grid(ASTRAY, grid=(GRID[0][::-1], GRID[1]), bounds_error=False, fill_value=None),
    on_grid(ASTRAY, method="nearest", bounds_error=False, fill_value=2.0),
    *(on_grid(method=method, **EXACTLY) for method in ("slinear", "cubic", "quintic")),
    on_grid(POINTS[0], method="cubic_legacy"),
)
record(
    "interpolate.RegularGridInterpolator.__call__",
    constant(si.RegularGridInterpolator(GRID, FIELD), POINTS),
    constant(si.RegularGridInterpolator(GRID, FIELD, "cubic", **EXACTLY), POINTS, nu=(1, 0)),
    case(
        lambda x, y: si.RegularGridInterpolator(GRID, FIELD)((x[:, None], y)),
        INSIDE[:2],
        INSIDE + 1,
    ),
    case(lambda x, y: si.RegularGridInterpolator(GRID, FIELD)((x, y)), 0.3, 2.0),
)
record(
    "interpolate.interpn",
    case(lambda values, at: si.interpn(GRID, values, at), FIELD, POINTS),
    case(lambda y, at, fill: si.interpn([X], y, at, "linear", False, fill), Y, AROUND.ravel(), 2.0),
    case(lambda values, x: si.interpn([X] * 3, values, [x, 1.3, 2 * x]), normal(7, 7, 7), 0.4),
)
record(
    "interpolate.RectBivariateSpline",
    case(lambda x, y, z: si.RectBivariateSpline(x, y, z)(INSIDE, [1, 5]), *GRID, FIELD),
    case(lambda z, at: si.RectBivariateSpline(*GRID, z, kx=1, ky=2).ev(*at.T), FIELD, ASTRAY),
)
SURFACE = si.RectBivariateSpline(*GRID, FIELD, s=1)
record(
    "interpolate.BivariateSpline.__call__",
    case(SURFACE, 0.3, 2.0),
    case(lambda x, y: SURFACE(x, y, dx=1, dy=2), INSIDE[:2], INSIDE + 1),
)
record("interpolate.BivariateSpline.ev", case(SURFACE.ev, INSIDE, 2.0))
