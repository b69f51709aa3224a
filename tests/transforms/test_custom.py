"""Custom derivatives."""

import numpy
import pytest

import arrayx as ax
from arrayx.testing import check_grads
from checks import close

pytestmark = [pytest.mark.portable, pytest.mark.filterwarnings("ignore::RuntimeWarning")]


def opaque_product(x, y):
    """sin(x) * y, computed where no transform can see."""
    return numpy.sin(numpy.asarray(x)) * numpy.asarray(y)


by_jvp = ax.custom_jvp(opaque_product)
by_jvp.defjvps(lambda t, out, x, y: t * ax.cos(x) * y, lambda t, out, x, y: t * ax.sin(x))

by_vjp = ax.custom_vjp(opaque_product)
by_vjp.defvjp(
    lambda x, y: (by_vjp(x, y), {"x": x, "y": y, "note": "not an array"}),
    lambda saved, g: (g * ax.cos(saved["x"]) * saved["y"], g * ax.sin(saved["x"])),
)

X, Y = numpy.array([0.3, -1.0, 2.0]), numpy.array([1.5, 0.5, -2.0])


@pytest.mark.parametrize("f", [by_jvp, by_vjp])
def test_both_modes_and_every_order(f):
    check_grads(f, (X, Y), order=3)
    close(ax.hessian(lambda x: f(x, y=Y).sum())(X), numpy.diag(-numpy.sin(X) * Y))


@pytest.mark.parametrize("f", [by_jvp, by_vjp])
def test_with_vmap_and_checkpoint(f):
    close(ax.vmap(ax.grad(f), (0, None))(X, 2.0), 2 * numpy.cos(X))
    check_grads(ax.vmap(f, (0, None)), (X, 2.0), order=2)
    check_grads(ax.checkpoint(lambda x, y: ax.exp(f(x * x, y))), (X, Y), order=2)


def test_the_rule_is_used_in_place_of_the_body():
    clipped = ax.custom_vjp(lambda limit, x: x, nondiff_argnums=(0,))
    clipped.defvjp(lambda limit, x: (x, None), lambda limit, _, g: (ax.clip(g, -limit, limit),))
    close(ax.grad(lambda x: (clipped(1.0, x) * Y).sum())(X), [1, 0.5, -1])
    close(ax.grad(lambda x: (ax.vmap(lambda v: clipped(1.0, v))(x) * Y).sum())(X), [1, 0.5, -1])
    with pytest.raises(TypeError, match="nondiff_argnums"):
        ax.grad(lambda limit: clipped(limit, limit))(1.0)


def test_trees_integers_and_later_writes():
    @ax.custom_vjp
    def f(pair, count):
        return {"exp": ax.exp(pair[0]), "count": count + 1}

    f.defvjp(
        lambda pair, count: (out := f(pair, count), out["exp"]),
        lambda out, g: ((g["exp"] * out, None), None),
    )

    def loss(x):
        out = f((x, x), 2)
        out["exp"] *= out["count"]
        return out["exp"].sum()

    close(ax.grad(loss)(X), 3 * numpy.exp(X))


def test_mistakes_are_reported():
    def with_rules(body, backward):
        f = ax.custom_vjp(body)
        f.defvjp(lambda x: (body(x), None), backward)
        return f

    def closes_over(x):
        return with_rules(lambda y: x * y, lambda _, g: (g,))(x)

    for error, complaint, f in [
        (TypeError, "defvjp", ax.custom_vjp(lambda x: x)),
        (TypeError, "defjvp", ax.custom_jvp(lambda x: x)),
        (TypeError, "tuple of 1", with_rules(lambda x: x, lambda _, g: g)),
        (ValueError, "shape", with_rules(lambda x: x, lambda _, g: (g[1:],))),
        (ValueError, "read-only", with_rules(lambda x: x.fill(0), None)),
        (TypeError, "closes over", closes_over),
    ]:
        with pytest.raises(error, match=complaint):
            ax.grad(lambda x, f=f: f(x).sum())(X)


@pytest.mark.parametrize(
    ("save", "use"),
    [
        (float, lambda saved: saved),
        (lambda x: lambda: x, lambda saved: saved()),
        (lambda x: {bool(x > 0): abs(x)}, lambda saved: saved.get(True, 0) - saved.get(False, 0)),
    ],
)
def test_each_example_keeps_its_own_python_residuals(save, use):
    square = ax.custom_vjp(lambda x: x * x)
    square.defvjp(lambda x: (x * x, save(x)), lambda saved, g: (2 * use(saved) * g,))
    close(ax.grad(lambda x: ax.vmap(square)(x).sum())(X), 2 * X)
    close(ax.jvp(ax.vmap(square), (X,), (Y,))[1], 2 * X * Y)


@pytest.mark.parametrize("make", [ax.ones, numpy.ones])
def test_bwd_sees_a_fixed_argument_as_it_was(make):
    scaled = ax.custom_vjp(lambda k, x: k * x, nondiff_argnums=(0,))
    scaled.defvjp(lambda k, x: (k * x, None), lambda k, _, g: (g * k,))

    def loss(x):
        k = make(3)
        y = scaled(k, x)
        k[:] = 9
        return y.sum()

    close(ax.grad(loss)(X), [1, 1, 1])


def test_bwd_may_write_to_its_residuals():
    def backward(saved, g):
        saved *= 2
        return (g * saved,)

    double = ax.custom_vjp(lambda x: x * 2)
    double.defvjp(lambda x: (x * 2, ax.ones(3)), backward)
    pull = ax.vjp(double, X)[1]
    close([pull(Y)[0], pull(Y)[0]], [2 * Y, 2 * Y])


def test_an_output_is_never_a_view_of_an_argument():
    same = ax.custom_vjp(lambda x: x[:])
    same.defvjp(lambda x: (x[:], None), lambda _, g: (g,))

    def f(x):
        x = x * 1
        same(x)[...] *= 2
        return x.sum()

    close([f(X), ax.value_and_grad(f)(X)[0], ax.vmap(f)(X[None])[0]], [X.sum()] * 3)


def test_keywords_are_placed_or_refused():
    scaled = ax.custom_jvp(lambda x, k=2.0, *, shift=1: x * k + shift)
    scaled.defjvps(lambda t, out, x, k: t * k, None)
    close(ax.value_and_grad(lambda x: scaled(x, k=3.0))(2.0), (7, 3))
    with pytest.raises(TypeError, match=r"keyword-only .* shift"):
        scaled(2.0, shift=0)
    with pytest.raises(TypeError, match=r"keyword-only .* key"):
        ax.custom_jvp(max)(-3.0, 2.0, key=abs)


def test_nondiff_argnums_count_from_the_end_and_must_exist():
    power = ax.custom_vjp(lambda x, n: x**n, nondiff_argnums=[-1])
    power.defvjp(lambda x, n: (x**n, x), lambda n, x, g: (g * n * x ** (n - 1),))
    close(ax.grad(power)(2.0, 3), 12)
    with pytest.raises(ValueError, match=r"custom_vjp: nondiff_argnums=\(1,\) is out of range"):
        ax.custom_vjp(lambda x: x, nondiff_argnums=[1])(2.0)


def test_an_unmapped_argument_sums_its_cotangents_in_single_precision():
    add = ax.custom_vjp(lambda x, y: x + y)
    add.defvjp(lambda x, y: (x + y, None), lambda _, g: (g, g))
    batch = ax.zeros((1024, 2), ax.bfloat16)
    slope = ax.grad(lambda y: ax.vmap(add, (0, None))(batch, y).astype("f4").sum())(batch[0])
    assert slope.tolist() == [1024, 1024]


def test_jacfwd_loops_over_a_custom_function_that_reads_a_tangent():
    running_sum = ax.custom_jvp(lambda x: numpy.array([*numpy.asarray(x).cumsum()]))
    running_sum.defjvps(lambda tangent, out, x: running_sum(tangent))
    numpy.testing.assert_array_equal(ax.jacfwd(running_sum)(ax.ones(3)), numpy.tri(3))
