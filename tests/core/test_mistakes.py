"""A newcomer's usual mistakes. Each error names the operation, the cause and any way out."""

import math

import numpy
import pytest
import scipy.signal

import arrayx as ax

X, M = numpy.linspace(0.1, 1, 6), numpy.ones((3, 4))


def fill_a_plain_buffer(x):
    numpy.zeros(6)[:] = x


def write_from_a_device(x):
    x[:] = ax.ones(6, device="pretend:0")


def without_source(expression):
    return eval(f"lambda x: {expression}", {"ax": ax, "math": math})


def set_the_shape(x):
    x.shape = (2, 3)


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (without_source("math.sin(x[0])"), r"^float\(\) would drop.*in place of those of math"),
        (fill_a_plain_buffer, "^conversion to NumPy would drop.*buffers with arrayx"),
        (lambda x: numpy.add.at(numpy.zeros(6), range(6), x), "buffers with arrayx"),
        (lambda x: ax.put(numpy.zeros(6), [1], x[0]), "buffers with arrayx"),
        (lambda x: ax.place(numpy.zeros(6), X > 0, x), "buffers with arrayx"),
        (lambda x: ax.fill_diagonal(numpy.eye(6), x), "buffers with arrayx"),
        (without_source("ax.float32(x)"), "use astype"),
        (scipy.signal.medfilt, "in scipy.signal.medfilt .*custom_vjp"),
        (set_the_shape, "setting shape.*use reshape"),
        (without_source("x.tolist()"), r"tolist.*list\(x\)"),
        (ax.nditer, "nditer would drop the derivative"),
        (lambda x: None, "grad.*return statement"),
        (lambda x: (x.sum(), x), "grad.*tuple.*has_aux=True"),
        (lambda x: 0, "grad.*int64.*return 0.0"),
        (lambda x: ax.convolve(x, x, "ful"), "convolve: mode.*'ful'"),
        (lambda x: ax.correlate(x, M), r"correlate.*\(3, 4\)"),
        (lambda x: ax.dot(x, M), r"^dot: shapes \(6,\) and \(3, 4\)"),
        (lambda x: ax.inner(x, M), "^inner: shapes"),
        (lambda x: ax.vdot(x, M), "^vdot: shapes"),
        (lambda x: ax.pad(x, [(1, 1)] * 3), r"pad: widths of shape \(3, 2\)"),
        (lambda x: ax.pad(x, -1), "pad.*negative"),
        (lambda x: ax.interp(x, x, x, period=0), "interp: period"),
        (lambda x: ax.interp(x * 1j, x, x), "interp.*real"),
    ],
)
def test_inside_grad(function, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        ax.grad(function)(X)


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: ax.grad(ax.sum, X), r"grad: argnums.*grad\(f\)\(x\)"),
        (lambda: ax.hessian(ax.sum, 0.5), r"hessian\(f\)\(x\)"),
        (lambda: ax.vmap(ax.sum, M), r"vmap: in_axes.*vmap\(f\)\(x\)"),
        (lambda: ax.grad(write_from_a_device)(ax.array(X)), "an assignment.*devices.*to_device"),
        (lambda: ax.grad(X.sum()), "pass f itself"),
        (lambda: ax.grad(ax.sum)(a=X), "by keyword"),
        (lambda: ax.grad(id)(object()), "not object.*arrayx.tree"),
        (lambda: ax.hessian(ax.sum)(numpy.arange(3)), "^hessian needs floating-point"),
        (lambda: ax.vmap(ax.add)(M, 2.0), "None in in_axes"),
        (lambda: ax.vmap(ax.add)(M, X), r"\(3, 4\), \(6,\).*None in in_axes"),
        (lambda: ax.vmap(id, ({"b": 0},))({"a": M}), r"in_axes \(\{'b': 0\},\) does not fit"),
    ],
)
def test_calling_a_transform(call, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        call()


def test_a_misspelt_name_is_reported_of_arrayx():
    with pytest.raises(AttributeError, match="module 'arrayx' has no attribute 'gard'") as caught:
        ax.gard  # noqa: B018
    assert caught.value.obj is ax  # from which Python suggests `grad`
    with pytest.raises(AttributeError, match="float64"):
        ax.float_  # noqa: B018
