"""Each rank makes every rank's data, so that NumPy can tell it what all of them should get."""

import copy

import numpy

import arrayx as ax
from arrayx import distributed as dist
from checks import close, differences

RANK, SIZE = dist.rank(), dist.size()
RANKS = range(SIZE)
NEXT, PREVIOUS, LAST = (RANK + 1) % SIZE, (RANK - 1) % SIZE, SIZE - 1


def everyones(*shape, seed=0):
    """An array with a first axis over the ranks."""
    return numpy.random.default_rng([seed, *shape]).normal(size=(SIZE, *shape))


def agree(ours, formula, *arrays):
    """Compare values, and the gradient of the sum of all the ranks' losses.

    `arrays` and the result of `formula` have an item for each rank. `ours` takes this rank's, which
    it may write to. A rank's result is a list of arrays.
    """

    def loss(results, rank):
        return sum(
            (x * numpy.cos(rank + k + numpy.arange(x.size)).reshape(x.shape)).sum()
            for k, x in enumerate(results)
        )

    def run(own):
        return ours(*[x.copy() for x in own])

    own = [ax.array(x[RANK]) for x in arrays]
    for got, want in zip(run(own), formula(*arrays)[RANK], strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        close(got, want, 1e-12, 1e-12)
    for place, gradient in enumerate(ax.grad(lambda own: loss(run(own), RANK) + 0.0)(own)):

        def total(x, place=place):
            moved = copy.deepcopy(arrays)
            moved[place][RANK] = x
            return sum(map(loss, formula(*moved), RANKS))

        close(gradient, differences(total, arrays[place][RANK]), 1e-6, 1e-6)


def on_all(*results):
    return [results] * SIZE
