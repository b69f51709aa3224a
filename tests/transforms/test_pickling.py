"""What a transform returns can be pickled, and sent to another process."""

import inspect
import pickle

import cloudpickle
import numpy
import pytest

import arrayx as ax
from checks import close, run_python

X = numpy.array([1.0, 2.0])


def cubes(x, y):
    return ax.sum(x * y**3)


@ax.jit
@ax.grad
def decorated(x):
    return x**2


def doubled(t, out, x):
    return 2 * t


class Model:
    rate = 3.0

    @ax.jit
    def step(self, x):
        return self.rate * x


@pytest.mark.parametrize(
    ("transform", "want"),
    [
        (ax.jit, 17),
        (ax.checkpoint, 17),
        (lambda f: ax.grad(f, 1), [3, 24]),
        (lambda f: ax.jit(ax.jacrev(f, 1)), [3, 24]),
        (lambda f: ax.jacfwd(f, argnums=0), [1, 8]),
        (lambda f: ax.hessian(f, 1), [[6, 0], [0, 24]]),
        (lambda f: ax.vmap(ax.value_and_grad(f, 1)), [[1, 16], [3, 24]]),
        (lambda f: ax.vmap(f, (None, 0)), [3, 24]),
    ],
)
def test_round_trip(transform, want):
    close(pickle.loads(pickle.dumps(transform(cubes)))(X, X), want)
    close(pickle.loads(cloudpickle.dumps(transform(lambda x, y: cubes(x, y))))(X, X), want)


def test_a_decorated_function_is_stored_by_name():
    assert pickle.loads(pickle.dumps(decorated)) is decorated
    assert pickle.loads(pickle.dumps(Model().step))(2) == 6


def test_custom_rules_go_with_their_function():
    forward, backward = ax.custom_jvp(ax.sin), ax.custom_vjp(ax.sin)
    forward.defjvps(doubled)
    backward.defvjp(lambda x: (ax.sin(x), None), lambda _, g: (2 * g,))
    assert ax.grad(pickle.loads(pickle.dumps(forward)))(1.0) == 2
    assert ax.grad(pickle.loads(cloudpickle.dumps(backward)))(1.0) == 2


def test_a_scripts_functions_reach_another_process():
    stored = run_python("""
        import pickle, cloudpickle, arrayx as ax

        @ax.jit
        @ax.checkpoint
        def power(x, n):
            return x * power(x, n - 1) if n else 1.0

        @ax.custom_vjp
        def straight(x):
            return ax.rint(x)

        straight.defvjp(lambda x: (straight(x), None), lambda _, g: (g,))
        assert pickle.loads(pickle.dumps(power))(2.0, 3) == 8
        print(cloudpickle.dumps((ax.grad(power), straight)).hex())
    """)
    slope, straight = pickle.loads(bytes.fromhex(stored))
    assert slope(2.0, 3) == 12 and ax.value_and_grad(straight)(1.2) == (1, 1)


def test_a_transformed_function_shows_its_parameters():
    assert inspect.getfullargspec(ax.jit(ax.grad(cubes))).args == ["x", "y"]
