"""What a solver's callback sees of the running transforms."""

import struct

import numpy
import pytest
import scipy.linalg

import arrayx as ax
from arrayx_grad.scipy_rules.constants import Callback
from arrayx_grad.values import order_of
from arrayx_signatures.core._native import carries_derivative
from checks import close


def test_a_callback_is_recorded_only_until_it_shows_a_derivative():
    def f(k):
        seen = []
        callback = Callback(lambda x: seen.append(carries_derivative(k * x)) or k * x)
        assert [callback(x) for x in (1.0, 2.0, 3.0)] == [2.0, 4.0, 6.0]
        assert seen == [True, False, False] and callback.is_differentiated
        return callback.tracked(5.0)

    assert ax.grad(f)(2.0) == ax.jacfwd(f)(2.0) == 5


def test_a_callback_may_fill_a_buffer_like_its_argument_and_take_gradients():
    def f(k):
        def slopes(x):
            out = numpy.zeros_like(x)
            out[0] = ax.grad(lambda y: k * y**2)(x[0])
            return out

        callback = Callback(slopes)
        assert callback(numpy.array([3.0])) == [12.0] and callback.is_differentiated
        return k

    ax.grad(f)(2.0)


def test_a_batch_is_not_taken_for_a_constant():
    def f(k):
        callback = Callback(lambda x: k * x)
        return k * sum(struct.unpack("2d", struct.pack("2d", callback(1.0), callback(2.0))))

    close(ax.vmap(ax.grad(f))(numpy.array([1.0, 2.0])), [3, 6])
    close(ax.grad(lambda ks: ax.vmap(f)(ks).sum())(numpy.array([1.0, 2.0])), [3, 6])


def test_a_constant_call_that_writes_spares_what_the_tape_has_kept():
    def f(k):
        buffer = k * ax.ones(2)
        cube = (buffer**3).sum()
        Callback(buffer.fill).constant(0.0)
        return cube

    assert ax.hessian(f)(2.0) == 24


@pytest.mark.parametrize(
    ("transform", "order"),
    [(ax.grad, 1), (ax.jacfwd, 1), (ax.hessian, 2), (lambda f: ax.grad(ax.hessian(f)), 3)],
)
def test_the_order_counts_the_derivatives(transform, order):
    found = []
    transform(lambda x: found.append(order_of(x + 1, 2.0)) or x**4)(1.0)
    assert found == [order]


def test_a_batch_is_routed_for_the_derivative_outside_it():
    def f(k):
        runs.append(k)
        return scipy.linalg.solve(k * numpy.eye(2), numpy.ones(2)).sum()

    runs = []
    close(ax.grad(lambda ks: ax.vmap(f)(ks).sum())(numpy.array([1.0, 2.0])), [-2, -0.5])
    assert len(runs) == 1
