"""Results with no axes: NumPy's scalars from `arrayx`, and arrays from `arrayx.array_api`."""

import copy
import json
import math
import numbers
import operator
import pickle
import sqlite3
from contextlib import closing
from fractions import Fraction

import array_api_strict
import numpy
import pytest

import arrayx as ax
import arrayx.array_api as xp
from arrayx_signatures.core._native import Scalar
from checks import close, differences, run_python

DEVICES = ["cpu", "pretend:0"]
MATRIX = numpy.array([[2.0, 0.5], [0.25, 3.0]])

pytestmark = pytest.mark.usefixtures("quiet_fallback")


def is_standard(x):
    return type(x) is ax.ndarray and type(x[(0,) * x.ndim]) is ax.ndarray


def through_sqlite(value):
    with closing(sqlite3.connect(":memory:")) as database:
        return database.execute("select ?", (value,)).fetchone()[0]


ARITHMETIC = """z*3, 3-z, z/z, -z, +z, abs(z), z**2, z**0.5, z**-1, z**3, 2**z, z//2, z%2, z>1,
z==z, divmod(z,2)[1], n<<1, ~n, n&n, b**2, b|b, numpy.float64(2)*z, numpy.sqrt(z),
z*numpy.array(2.0)"""


@pytest.mark.parametrize("expression", ARITHMETIC.replace("\n", " ").split(", "))
def test_arithmetic_gives_numpys_scalar(expression):
    def run(np, **where):
        values = {"z": 2.5, "n": 3, "b": True}
        return eval(
            expression, {"numpy": numpy}, {k: np.asarray(v, **where) for k, v in values.items()}
        )

    want = run(numpy)
    assert type(run(ax)) is type(want) and run(ax) == want
    placed = run(ax, device="pretend:0")
    assert type(placed) is Scalar and isinstance(placed, type(want)) and placed == want
    for device in DEVICES:
        got = run(xp, device=device)
        assert is_standard(got) and (got.dtype, got.device) == (want.dtype, device) and got == want


def test_json_and_sqlite_take_such_a_scalar():
    value = ax.asarray(2.0) * 3
    assert isinstance(value, float) and json.dumps(value) == "6.0" and through_sqlite(value) == 6


def test_tracked_and_deferred_arithmetic_gives_the_stand_in():
    def f(z):
        assert isinstance(z * 3, float) and not isinstance(z, float)
        return z * 3

    value, slope = ax.value_and_grad(f)(ax.asarray(2.0))
    assert type(value) is numpy.float64 and (value, slope) == (6, 3)
    assert type(ax.jit(lambda x: ax.asarray(x.sum()) * 3)(ax.ones(100_000))) is numpy.float64


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("combine", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_a_bfloat16_scalar_on_the_left_of_a_stand_in(combine, device):
    def f(x):
        return combine(ax.bfloat16(3), x.sum())

    x = ax.ones(2, ax.bfloat16, device=device)
    value, gradient = ax.value_and_grad(f)(x)
    assert value == f(x) == combine(3, 2) and ax.bfloat16(3) > x.sum()
    close(gradient.astype(float), differences(lambda x: combine(3, x.sum()), numpy.ones(2)), 1e-2)


STANDARD = """x[0,1]; x[0,:][1]; x.T[0,1]; x.mT[1,0]; (x*2)[0,0]; (2-x)[0,0]; (-x)[0,0]; (x**2)[1,1]
(x@x)[0,1]; x[0,:]@x[1,:]; (x>1)[0,0]; x[x>1][0]; x[...,0][0]; x[None,...][0,0,0]; x[0,0]*x[1,1]
next(iter(x[0,:])); xp.sum(x); xp.sum(x)+1; xp.zeros(2)[0]; xp.ones(())*2; xp.arange(3)[1]
xp.linspace(0,1,3)[1]; xp.eye(2)[0,0]; xp.full((2,),1.5)[0]; xp.zeros_like(x)[0,0]
xp.concat([x,x])[3,0]; xp.stack([x[0,0],x[1,1]])[1]; xp.unstack(x[0,:])[1]; xp.nonzero(x)[0][2]
xp.broadcast_arrays(x,x[0,:])[1][1,0]; xp.meshgrid(x[0,:],x[1,:])[0][0,1]; xp.tensordot(x,x)
xp.where(x>1,x,-x)[0,1]; xp.unique_counts(x).counts[0]; xp.clip(x[0,0],0,1); xp.tanh(x[0,0]*1j)
xp.linalg.inv(x)[0,0]; xp.linalg.svd(x).S[0]; xp.linalg.slogdet(x).sign; xp.linalg.det(x)
xp.fft.rfft(x)[0,0]; xp.fft.fftfreq(4)[1]; xp.imag(x*1j)[0,0]; xp.astype(x,xp.int32)[0,0]
xp.from_dlpack(numpy.ones(2))[0]; x[xp.argmax(x[0,:]),1]; x.to_device(x.device)[0,0]"""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("expression", STANDARD.replace("\n", "; ").split("; "))
def test_the_standards_arrays_stay_in_their_namespace(expression, device):
    strict = array_api_strict
    want = eval(expression, {"xp": strict, "x": strict.asarray(MATRIX), "numpy": numpy})
    for _ in range(2):  # the second call on a device repeats a plan
        got = eval(expression, {"xp": xp, "x": xp.asarray(MATRIX, device=device), "numpy": numpy})
        assert is_standard(got) and got.__array_namespace__() is xp and got.shape == want.shape
        assert got.dtype == numpy.from_dlpack(want).dtype
        close(numpy.asarray(got), numpy.from_dlpack(want))


BEYOND = """x.sum(); x.copy(); x.real; x.imag; (x*1j).imag; x.flat[1]; next(x.flat); copy.copy(x)
copy.deepcopy(x); ax.sum(x); ax.add.reduce(x); ax.stack([plain,x]); ax.split(x,2)[1]; plain*x
plain**x; numpy.ones(2)*x; numpy.exp(x); plain[xp.arange(2)[0],0]; ax.clip(plain,0,a_max=x)
ax.array([[x[0,0]]]); xp.nansum(plain); xp.pad(plain,1); xp.asarray(plain); xp.real(plain)"""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("expression", BEYOND.replace("\n", "; ").split("; "))
def test_so_does_whatever_else_is_computed_from_them(expression, device):
    names = {"numpy": numpy, "copy": copy}
    want = eval(expression, names | {"ax": numpy, "xp": numpy, "x": MATRIX, "plain": MATRIX})
    x, plain = xp.asarray(MATRIX, device=device), ax.array(MATRIX, device=device)
    got = eval(expression, names | {"ax": ax, "xp": xp, "x": x, "plain": plain})
    assert is_standard(got) and not is_standard(plain)
    close(numpy.asarray(got), numpy.asarray(want))


def test_arguments_keep_their_namespace_and_identity():
    x, plain = xp.ones(2), ax.zeros(2)
    view = xp.asarray(plain)
    view[0] = 5
    assert plain[0] == 5 and type(plain[0]) is numpy.float64
    assert xp.asarray(x) is ax.asarray(x) is xp.astype(x, x.dtype, copy=False) is x.real is x
    assert ax.add(x, 1, out=plain) is plain and ax.add(plain, 0, out=x) is x
    whole, fraction = ax.modf(x, out=(x, plain))
    assert whole is x and fraction is plain
    flag = ax.asarray(False)
    assert xp.any(x + 1, out=flag) is flag and flag
    for change in (operator.iadd, operator.ipow):
        assert change(plain, x) is plain and change(x, plain) is x and change(x, 2) is x
    assert is_standard(x) and not is_standard(plain)
    x.resize(3)
    assert type(x.tolist()[0]) is type(x.item(0)) is float


def test_lists_that_are_shuffled_or_contain_themselves():
    items = list(xp.arange(20))
    ax.random.default_rng(0).shuffle(items)
    assert items == numpy.random.default_rng(0).permutation(20).tolist()
    items += [items, items]
    with pytest.raises(ValueError):
        ax.asarray(items)


USES = """hash(v); {2.5:'a', 3:'b'}[v]; round(v); float(round(v,1)); f'{v:.2f} {v}'; str(v); '%d'%v
v.is_integer(); math.floor(v); math.ceil(v); math.sqrt(v); complex(v); int(v); bool(v)
isinstance(v,numbers.Real); isinstance(v,numbers.Integral); hash(v.astype(int)); hash(v.real)
hash(copy.deepcopy(v)); hash(v+1); v.item(); numpy.array([v,v]).tolist(); through_sqlite(v*1.0)"""
INTEGER_USES = """[0]*v; ax.isscalar(v); ax.random.default_rng(v).random()
v*'ab'; 'abcd'[v]; list(range(v)); v.bit_count(); Fraction(v)==3; f'{v:03d}'"""


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("value", "uses"),
    [(2.5, f"{USES}; v.as_integer_ratio()"), (3, f"{USES}; {INTEGER_USES}")],
    ids=["float", "int"],
)
def test_an_element_serves_as_a_number(value, uses, device):
    names = {"math": math, "numbers": numbers, "Fraction": Fraction} | globals()
    for use in uses.replace("\n", "; ").split("; "):
        got = eval(use, names, {"v": xp.asarray([value], device=device)[0]})
        want = eval(use, names, {"v": numpy.asarray([value])[0]})
        assert got == want and type(got) is type(want), use


def test_other_arrays_do_not():
    assert math.floor(xp.asarray([2**60 + 1])[0]) == 2**60 + 1
    for array in (ax.asarray(1.5), xp.asarray(1.5), xp.ones(2)):
        assert not hasattr(array, "is_integer") and not isinstance(array, numbers.Number)
        for use in (hash, round, math.trunc):
            with pytest.raises(TypeError):
                use(array)
    assert math.floor(ax.asarray(1.5)) == 1 and math.ceil(ax.asarray(1.5)) == 2


@pytest.mark.parametrize("device", DEVICES)
def test_an_element_is_a_copy_that_rebinds(device):
    x = xp.asarray([1, 2], device=device)
    first, history = x[0], []
    x[0] = 9
    for _ in range(3):
        history.append(first)
        first += 0.5
    assert history == [1, 1.5, 2]
    second = x[1]
    second[...] = 7
    assert second == 7 and x.tolist() == [9, 2] and isinstance(second, ax.ndarray)
    total = same = xp.sum(x)
    total += 1
    assert same == 12


@pytest.mark.parametrize("device", DEVICES)
def test_an_element_indexes_and_is_assigned_as_a_scalar_is(device):
    rows = ax.zeros((2, 2), device=device)
    for i in xp.arange(2, device=device):
        rows[i][0] = rows[i, :][1] = 1
    assert rows.tolist() == [[1, 1], [1, 1]]
    with pytest.raises(OverflowError):
        ax.zeros(1, "int8")[0] = xp.asarray([300])[0]


def test_an_element_goes_to_the_device_of_the_array_that_it_meets():
    two, x = xp.asarray([2.0])[0], ax.full(2, 3.0, device="pretend:0")
    results = [x * two, two * x, two**x, x**two, ax.add(x, two), xp.where(x > two, two, x)]
    assert [result.tolist()[0] for result in results] == [6, 6, 8, 9, 5, 2]
    assert all(is_standard(result) and result.device == x.device for result in results)
    x += two
    x[0] = two
    assert x.tolist() == [2, 5]


def test_other_dtypes():
    assert is_standard(xp.asarray([1.5], dtype=ax.bfloat16)[0])
    assert type(xp.asarray(["a"])[0]) is numpy.str_
    dates = xp.asarray(["2020-02-29"], dtype="datetime64[D]")
    assert type(dates[0]) is numpy.datetime64 and type(xp.max(dates)) is ax.ndarray
    assert xp.roll(numpy.ma.array([1, 2], mask=[True, False]), 1).mask.tolist() == [False, True]


def test_functions_pickle_by_name():
    for function in (xp.zeros, xp.pad, xp.linalg.inv, xp.fft.rfft):
        assert pickle.loads(pickle.dumps(function)) is function


def test_importing_the_namespace_changes_no_other_array():
    code = """
        import arrayx as ax

        x = ax.ones(2)
        x.__array_namespace__().sum(x)
        print(type(x[0]).__name__, type(ax.asarray(2.0) * 3).__name__)
    """
    assert run_python(code).split() == ["float64", "float64"]


def model(x, np=xp):
    y = np.exp(x) * x[0]
    first = y[1]
    y[1] = x[2] ** 2
    y *= x
    grown = np.exp(first)
    kept = np.asarray(grown * x[1])
    kept[...] = kept * 0.5
    for element in y:
        grown += np.sin(element)
    assert np is numpy or all(map(is_standard, (x, y, first, grown, x @ x)))
    return grown + kept + np.sum(np.stack([first, y[0]]) ** 2) + x @ y


POINT = numpy.array([0.3, -0.7, 0.5])


def reference(x):
    return model(x, numpy)


@pytest.mark.parametrize("device", DEVICES)
def test_derivatives(device):
    x, want = xp.asarray(POINT, device=device), differences(reference, POINT)
    value, gradient = ax.value_and_grad(model)(x)
    tangent = ax.jvp(model, (x,), (x,))[1]
    (pulled,) = ax.vjp(model, x)[1](value)
    curvature = differences(lambda p: float(ax.grad(model)(xp.asarray(p))[0]), POINT)
    for got, expected in [
        (value, reference(POINT)),
        (gradient, want),
        (tangent, want @ POINT),
        (pulled, want * reference(POINT)),
        (ax.jacfwd(model)(x), want),
        (ax.jacrev(model)(x), want),
        (ax.grad(ax.checkpoint(model))(x), want),
        (ax.hessian(model)(x)[0], curvature),
        (ax.grad(lambda x: ax.grad(model)(x)[0])(x), curvature),
        (ax.grad(lambda z: z * xp.sin(z))(x[0]), math.sin(0.3) + 0.3 * math.cos(0.3)),
    ]:
        assert is_standard(got)
        close(numpy.asarray(got), numpy.asarray(expected), rtol=1e-5)
    plain = ax.grad(lambda x: model(xp.asarray(x)))(ax.asarray(POINT, device=device))
    assert not is_standard(plain)
    close(numpy.asarray(plain), want, rtol=1e-5)


@pytest.mark.parametrize("device", DEVICES)
def test_custom_rules(device):
    square = ax.custom_vjp(lambda x: x[0] * x)
    square.defvjp(
        lambda x: (x[0] * x, x),
        lambda x, g: (g * x[0] + (xp.arange(3, device=device) == 0) * (g @ x),),
    )
    x = xp.asarray(POINT, device=device)
    got = ax.hessian(lambda x: xp.sum(xp.sin(square(x))))(x)
    want = ax.hessian(lambda x: ax.sum(ax.sin(x[0] * x)))(POINT)
    close(numpy.asarray(got), numpy.asarray(want))


@pytest.mark.parametrize("device", DEVICES)
def test_vmap(device):
    points, calls = numpy.stack([POINT, POINT[::-1], -POINT]), []
    batch = xp.asarray(points, device=device)
    values = ax.vmap(lambda x: calls.append(x) or model(x))(batch)
    gradients = ax.vmap(ax.grad(model))(batch)
    doubled = ax.vmap(lambda z: is_standard(z) and z * 2)(batch[0])
    looped = ax.vmap(lambda z: z if z > 0 else -z)(batch[0])
    assert len(calls) == 1 and all(map(is_standard, (values, gradients, doubled, looped)))
    close(numpy.asarray(values), numpy.array([reference(p) for p in points]))
    close(numpy.asarray(gradients), numpy.array([differences(reference, p) for p in points]), 1e-5)
    close(numpy.asarray(doubled + looped), 2 * POINT + abs(POINT))


@pytest.mark.parametrize("device", DEVICES)
def test_jit(device, tier):
    def f(x):
        y = xp.sin(x) * 2
        total = y.sum() * y[1]
        return y / total, total, ax.grad(model)(x[:3])

    values = numpy.linspace(0.1, 1, 100_000)
    for got, want in zip(
        ax.jit(f)(xp.asarray(values, device=device)), f(xp.asarray(values)), strict=True
    ):
        assert is_standard(got)
        close(numpy.asarray(got), numpy.asarray(want))


def test_jit_still_fuses(compiling, launches):
    counts = []
    for np in (ax, xp):
        launches.reset_mock()
        ax.jit(lambda x, np=np: np.sum(np.sqrt(x) * x + 1) * x)(np.ones(100_000))
        counts.append(launches.call_count)
    assert counts[0] == counts[1] > 0
