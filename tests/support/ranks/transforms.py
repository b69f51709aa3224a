"""Transforms keep the ranks in step, however differently they use their operands and results."""

import os

import numpy
import pytest

import arrayx as ax
from arrayx import distributed as dist
from arrayx_signatures.core.communication import Group
from checks import close, differences

from .common import LAST, NEXT, PREVIOUS, RANK, RANKS, SIZE, everyones

XS, US = everyones(3), everyones(3, seed=1)
X, U = XS[RANK], US[RANK]
CONSTANT = numpy.array([0.5, -1.0, 2.0])


def lopsided(x):
    """Rank 0 gives a constant and ignores a result, and the last rank's loss is a constant."""
    total = dist.all_reduce(ax.sin(x) if RANK else CONSTANT)
    dist.all_gather(x)
    coming = dist.irecv(x, PREVIOUS)
    dist.send(total * x, NEXT)
    passed = coming.wait()
    scaled = dist.broadcast(passed**2, LAST)
    if RANK == LAST:
        return 1.0
    return ax.sum(scaled * x * (passed if RANK else 1))


def lopsided_losses(xs):
    total = CONSTANT + numpy.sin(xs[1:]).sum(0)
    passed = numpy.roll(total * xs, 1, 0)
    losses = [numpy.sum(passed[LAST] ** 2 * xs[r] * (passed[r] if r else 1)) for r in range(LAST)]
    return numpy.array([*losses, 1.0])


def slopes(xs):
    return differences(lambda xs: lopsided_losses(xs).sum(), xs, 1e-4)


def curvature(directions):
    return (slopes(XS + 1e-4 * directions) - slopes(XS - 1e-4 * directions))[RANK] / 2e-4


def near(got, want):
    close(got, want, 1e-5, 1e-5)


def transfers_in(function, *args):
    """The result, and the name of each transfer."""
    names, world = [], dist.world()
    assert isinstance(world, Group)
    start = world.start
    world.start = lambda name, *rest: names.append(name) or start(name, *rest)
    try:
        return function(*args), names
    finally:
        del world.start


def check_unused_results_and_untracked_operands():
    near(ax.grad(lopsided)(X), slopes(XS)[RANK])
    along = (lopsided_losses(XS + 1e-6 * US) - lopsided_losses(XS - 1e-6 * US)) / 2e-6
    near(ax.jvp(lopsided, (X,), (U,))[1], along[RANK])
    _, pull = ax.vjp(lopsided, X)
    for scale in (1.0, 2.0):
        near(pull(scale)[0], scale * slopes(XS)[RANK])


def check_second_derivatives():
    want = curvature(US)
    near(ax.jvp(ax.grad(lopsided), (X,), (U,))[1], want)
    near(ax.grad(lambda x: ax.grad(lopsided)(x) @ U)(X), want)
    near(ax.grad(lambda x: ax.jvp(lopsided, (x,), (U,))[1])(X), want)


def check_jacobians():
    """A column moves one element on every rank at once."""
    units = [numpy.broadcast_to(unit, XS.shape) for unit in numpy.eye(3)]
    columns = [
        (lopsided_losses(XS + 1e-6 * u) - lopsided_losses(XS - 1e-6 * u)) / 2e-6 for u in units
    ]
    near(ax.jacfwd(lopsided)(X), numpy.array(columns)[:, RANK])
    near(ax.jacrev(lopsided)(X), slopes(XS)[RANK])
    near(ax.hessian(lopsided)(X), numpy.stack([*map(curvature, units)], 1))


def check_checkpoint_and_jit_transfer_what_grad_does():
    want, names = transfers_in(ax.grad(lopsided), X)
    assert len(names) == 10
    os.environ["ARRAYX_JIT"] = "interpret"
    for function in (
        ax.grad(ax.checkpoint(lopsided) if RANK else lopsided),
        ax.jit(ax.grad(ax.checkpoint(lopsided))),
        ax.grad(ax.jit(lopsided)),
    ):
        got, found = transfers_in(function, X)
        close(got, want)
        assert found == names

    @ax.jit
    def overwriting(x):
        y = x * 2
        first = dist.all_reduce(y)
        y += 1
        return dist.all_reduce(y) - first

    close(overwriting(X), numpy.full(3, SIZE))
    del os.environ["ARRAYX_JIT"]


def check_vmap_is_a_loop():
    batches = numpy.stack([XS, US], 1)

    def example(x):
        total = dist.all_reduce(x if RANK else CONSTANT)
        return total * (2 if RANK == LAST and x[0] > 0 else 1)  # only one rank reads a value

    got, names = transfers_in(ax.vmap(example), batches[RANK])
    factors = numpy.where((RANK == LAST) & (batches[RANK, :, :1] > 0), 2, 1)
    close(got, (CONSTANT + batches[1:].sum(0)) * factors)
    assert names == ["sum_on_all"] * 2
    want = numpy.stack([slopes(XS)[RANK], slopes(US)[RANK]])
    near(ax.vmap(ax.grad(lopsided))(batches[RANK]), want)
    near(ax.grad(lambda xs: ax.vmap(lopsided)(xs).sum())(batches[RANK]), want)


def check_large_messages_waited_for_in_any_order():
    """These are too large for MPI to buffer, so a backward pass that blocked would hang."""
    ones = numpy.ones(1 << 15)

    def loss(x):
        handles = dist.batch_isend_irecv(
            [dist.P2POp(dist.irecv, ones, PREVIOUS)] * 2
            + [dist.P2POp(dist.isend, x[k] * ones, NEXT) for k in range(2)]
        )
        for handle in handles[:: 1 if RANK else -1]:
            handle.wait()
        return (RANK + 1) * (handles[0].wait() + 10 * handles[1].wait()).mean()

    value, gradient = ax.value_and_grad(loss)(X)
    close(value, (RANK + 1) * XS[PREVIOUS] @ [1, 10, 0])
    close(gradient, (NEXT + 1) * numpy.array([1, 10, 0]))


def check_custom_rules_may_communicate():
    @ax.custom_vjp
    def summed(x):
        return dist.all_reduce(x)

    summed.defvjp(lambda x: (dist.all_reduce(x), None), lambda _, g: (g,))
    close(ax.grad(lambda x: (summed(x) ** 2).sum())(X), 2 * XS.sum(0))

    @ax.custom_jvp
    def doubled(x):
        return 2 * dist.all_reduce(x)

    doubled.defjvp(lambda xs, ts: (doubled(*xs), 2 * dist.all_reduce(*ts)))
    close(ax.grad(lambda x: (RANK + 1) * doubled(x).sum())(X), numpy.full(3, SIZE * (SIZE + 1)))
    close(ax.jacfwd(doubled)(X), 2 * SIZE * numpy.eye(3))


def check_a_message_must_be_differentiated_at_both_ends():
    sending = dist.isend(X, NEXT, tag=5)
    with pytest.raises(ValueError, match=r"expected .* in reverse mode"):
        ax.grad(lambda x: dist.recv(x, PREVIOUS, tag=5).sum())(X)
    sending.wait()


def mlp_steps(w1, w2, x, y):
    """Gradient descent on the mean squared error of a small network, by hand in NumPy."""
    for _ in range(10):
        hidden = numpy.tanh(x @ w1)
        error = 2 * (hidden @ w2 - y) / y.size
        w1, w2 = w1 - 0.1 * x.T @ (error @ w2.T * (1 - hidden**2)), w2 - 0.1 * hidden.T @ error
    return w1, w2


def check_parallel_training_matches_one_process():
    rng = numpy.random.default_rng(0)
    w1, w2, x, y = (rng.normal(size=shape) for shape in [(5, 12), (12, 2), (24, 5), (24, 2)])
    want = mlp_steps(w1, w2, x, y)

    def own(array, axis=0):
        return numpy.split(array, SIZE, axis)[RANK]

    def train(gradient, weights):
        for _ in range(10):
            weights = ax.tree.map(lambda w, g: w - 0.1 * g, weights, gradient(weights))
        return weights

    def data_parallel(w):
        return ax.mean((ax.tanh(own(x) @ w[0]) @ w[1] - own(y)) ** 2)

    def tensor_parallel(w):
        return ax.mean((dist.all_reduce(ax.tanh(x @ w[0]) @ w[1]) - y) ** 2) / SIZE

    def fused(w):
        hidden = ax.tanh(dist.all_gather_matmul(own(x), w[0])[0])
        return ax.sum((dist.matmul_reduce_scatter(hidden, w[1]) - own(y)) ** 2) / y.size

    got = train(lambda w: dist.average_gradients(ax.grad(data_parallel)(w)), (w1, w2))
    for ours, theirs in zip(got, want, strict=True):
        close(ours, theirs, 0, 1e-10)
    for loss in (tensor_parallel, fused):
        got = train(ax.grad(loss), (own(w1, 1), own(w2)))
        close(got[0], own(want[0], 1), 0, 1e-10)
        close(got[1], own(want[1]), 0, 1e-10)


def check_experts_with_nothing_to_do():
    """Every token goes to the last rank's expert, and rank 0 has no tokens."""
    tokens = everyones(2, 3)

    def loss(x, scale):
        arrived, counts, routing = dist.moe_dispatch(x, numpy.full((len(x), 1), LAST), SIZE)
        assert counts.tolist() == [2 * LAST * (RANK == LAST)]
        return dist.moe_combine(arrived * scale, routing).sum()

    x = tokens[RANK, : 2 * (RANK > 0)]
    by_x, by_scale = ax.grad(loss, (0, 1))(x, RANK + 1.0)
    close(by_x, numpy.full(x.shape, len(RANKS)))
    close(by_scale, tokens[1:].sum() * (RANK == LAST))
