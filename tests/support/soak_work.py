"""Pieces of work for the soak. Each checks its results against a formula in NumPy."""

import contextlib

import numpy

import arrayx as ax

SMALL, LARGE = (3, 4), (300, 400)


def sample(shape):
    return numpy.random.default_rng(shape).uniform(0.5, 1.5, shape)


def check(got, want):
    got = numpy.asarray(got)
    assert got.shape == numpy.shape(want)
    assert (abs(got - want) <= 1e-9 * (1 + abs(want))).all()


def cubes(x):
    return (x * x * x).sum()


def eager(x, plain):
    check((x * 2 + x).sum(0), 3 * plain.sum(0))
    check(ax.sort(ax.concatenate([x, x]))[len(x) :], numpy.sort(plain))


def grad(x, plain):
    def overwriting(x):
        y = x * x
        y[0] *= x[0]
        return y.sum()

    check(ax.grad(overwriting)(x), numpy.vstack([3 * plain[:1] ** 2, 2 * plain[1:]]))


def jvp(x, plain):
    check(ax.jvp(cubes, (x,), (x,))[1], 3 * cubes(plain))


def vmap(x, plain):
    check(ax.vmap(ax.grad(cubes))(x), 3 * plain**2)


def vmap_that_loops(x, plain):
    check(ax.vmap(lambda row: row * 2 if row[0] > 0 else row)(x[:3]), 2 * plain[:3])


def hessian(x, plain):
    check(ax.hessian(cubes)(x[0, :3]), numpy.diag(6 * plain[0, :3]))


def checkpoint(x, plain):
    check(ax.grad(lambda x: ax.checkpoint(cubes)(2 * x))(x), 24 * plain**2)


@ax.custom_vjp
def square(x):
    return x * x


square.defvjp(lambda x: (x * x, x), lambda x, cotangent: (2 * x * cotangent,))


def custom_vjp(x, plain):
    check(ax.grad(lambda x: square(x).sum())(x), 2 * plain)


def jit(x, plain):
    def shares(x):
        return x * x / (x * x).sum(1, keepdims=True)

    check(ax.jit(shares)(x), shares(plain))


def jit_of_grad(x, plain):
    check(ax.jit(ax.grad(cubes))(x), 3 * plain**2)


def jit_on_numpy(x, plain):
    def double(y):
        y += x

    y = plain.copy()
    ax.jit(double)(y)
    check(y, 2 * plain)


def errors(x, plain):
    def failing(x):
        return (x * x).reshape(7, -1, 1009)

    for transformed in (ax.jit(ax.grad(failing)), ax.vmap(failing), ax.jacfwd(failing)):
        with contextlib.suppress(ValueError):
            transformed(x[:2, :3])
            raise AssertionError("it did not raise")


WORK = [eager, grad, jvp, vmap, vmap_that_loops, hessian, checkpoint, custom_vjp, errors]
WORK += [jit, jit_of_grad, jit_on_numpy]
