"""Each rank makes every rank's data, so that NumPy can tell it what all of them should get."""

import numpy

from arrayx import distributed as dist

RANK, SIZE = dist.rank(), dist.size()
RANKS = range(SIZE)
NEXT, PREVIOUS, LAST = (RANK + 1) % SIZE, (RANK - 1) % SIZE, SIZE - 1


def everyones(*shape, seed=0):
    """An array with a first axis over the ranks."""
    return numpy.random.default_rng([seed, *shape]).normal(size=(SIZE, *shape))
