"""The catalog's spellings: their values, and the gradient of the sum of all ranks' losses."""

import numpy

import arrayx as ax
from catalog.communication import OVER_RANKS
from catalog.running import copies, loss, results, run
from checks import close, differences

from .common import RANK, RANKS, SIZE


def compare(spelling, oracle, make):
    samples = [make(rank, SIZE) for rank in RANKS]
    own = samples[RANK]
    names = [name for name, x in own.items() if getattr(x, "dtype", None) == numpy.float64]

    def expected(**changed):
        given = [copies(x | changed if x is own else x, numpy.array) for x in samples]
        values = oracle(**{name: [each[name] for each in given] for name in own})
        return [results(value, each) for value, each in zip(values, given, strict=True)]

    def total(**changed):
        parts = expected(**changed)
        return sum((rank + 1) * loss(parts[rank], numpy.asarray) for rank in RANKS)

    def ours(point):
        given = copies(own, ax.array) | {name: x.copy() for name, x in point.items()}
        return run(spelling, {"ax": ax}, given)

    for got, want in zip(ours({}), expected()[RANK], strict=True):
        assert got.dtype == want.dtype
        close(got, want, 1e-12, 1e-12)
    point = {name: ax.array(own[name]) for name in names}
    gradient = ax.grad(lambda point: (RANK + 1) * loss(ours(point), numpy.asarray))(point)
    for name in names:
        want = differences(lambda x, name=name: total(**{name: x}), own[name])
        close(gradient[name], want, 1e-6, 1e-6)


def check_catalog():
    for operators, *entry in OVER_RANKS:
        try:
            compare(*entry)
        except Exception as error:
            error.add_note(operators)
            raise
