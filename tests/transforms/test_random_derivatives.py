"""Random programs with views and writes, under every transform, against NumPy's differences."""

import numpy
import pytest
from hypothesis import given, settings

import arrayx as ax
from checks import close
from smooth_programs import ALL, drawn_programs, inner, near, slope

pytestmark = pytest.mark.portable


@given(drawn_programs)
def test_first_derivatives_and_the_writes_themselves(f):
    direction, written = f.draw(), tuple(map(numpy.array, f.point))
    value, want = f(*written, np=numpy), slope(f.expected, f.point, direction)
    for wrap in (lambda f: f, ax.checkpoint):
        arguments = tuple(map(ax.array, f.point))
        got, gradient = ax.value_and_grad(wrap(f), ALL)(*arguments)
        near((got, inner(gradient, direction)), (value, want))
        for ours, theirs in zip(arguments, written, strict=True):
            close(ours, theirs)
    near(ax.jvp(f, tuple(map(numpy.array, f.point)), direction), (value, want))


@settings(max_examples=settings.default.max_examples // 3)
@given(drawn_programs)
def test_arrays_of_the_standards_namespace(f):
    def copies(arrays):
        return tuple(ax.array_api.asarray(array, copy=True) for array in arrays)

    direction = f.draw()
    want = f.expected(f.point), slope(f.expected, f.point, direction)
    value, gradient = ax.value_and_grad(f, ALL)(*copies(f.point))
    near((value, inner(gradient, direction)), want)
    near(ax.jvp(f, copies(f.point), copies(direction)), want)
    batches = copies(numpy.stack([part, part]) for part in f.point)
    gradients = ax.vmap(ax.grad(f.fresh, ALL))(*batches)
    near(inner([batch[1] for batch in gradients], direction), want[1])


@settings(max_examples=settings.default.max_examples // 2)
@given(drawn_programs)
def test_second_derivatives_and_batches(f):
    u, v = f.draw(), f.draw()

    def by_reverse(*point):
        return inner(ax.grad(f.fresh, ALL)(*point), u)

    def by_forward(*point):
        return ax.jvp(f.fresh, point, u)[1]

    want = slope(lambda point: float(by_reverse(*map(numpy.asarray, point))), f.point, v)
    for first in (by_reverse, by_forward):
        near(ax.jvp(first, f.point, v)[1], want)
        near(inner(ax.grad(first, ALL)(*f.point), v), want)

    examples = [f.point, v]
    batches = [numpy.stack(parts, -1) for parts in zip(*examples, strict=True)]
    slopes = [slope(f.expected, example, u) for example in examples]
    near(ax.vmap(f, -1)(*map(numpy.array, batches)), [f.expected(example) for example in examples])
    near(ax.vmap(by_reverse, -1)(*batches), slopes)
    near(ax.vmap(by_forward, -1)(*batches), slopes)
    both = [numpy.stack([part] * 2, -1) for part in u]
    near(ax.jvp(ax.vmap(f, -1), tuple(map(numpy.array, batches)), both)[1], slopes)
    gradient = ax.grad(lambda *point: ax.vmap(f, -1)(*point).sum(), ALL)(*map(numpy.array, batches))
    near(inner(gradient, both), sum(slopes))


@settings(max_examples=settings.default.max_examples // 2)
@given(drawn_programs)
def test_aliased_and_broadcast_arguments(f):
    """Each argument is a variable of its own. A write to shared memory may be refused."""
    if f.shapes[0] == f.shapes[1]:
        point = (f.point[0], f.point[0], f.point[2])
    else:
        point = (numpy.broadcast_to(0.7, f.shapes[0]), *f.point[1:])
    shared = {id(x): ax.asarray(x if not x.flags.writeable else x.copy()) for x in point}
    direction = f.draw()
    try:
        gradient = ax.grad(f, ALL)(*[shared[id(x)] for x in point])
    except ValueError as error:
        assert "another reference" in str(error) or "read-only" in str(error)
        assert any(not statement.split()[0].isidentifier() for statement in f.statements)
    else:
        near(inner(gradient, direction), slope(f.expected, point, direction))


@settings(max_examples=settings.default.max_examples // 6)
@given(drawn_programs)
def test_hessian_at_an_exact_fit(f):
    """At a zero residual, the Hessian of its square is twice the gradient's outer product."""
    x, *rest = f.point
    target, gradient = ax.value_and_grad(f.fresh)(x, *rest)
    hessian = ax.hessian(lambda x: (f.fresh(x, *rest) - target) ** 2)(x)
    near(hessian, 2 * ax.multiply.outer(gradient, gradient))
