"""Messages of more than 2**31 bytes, and elements. Two ranks need about 9 GB."""

import arrayx as ax
from arrayx import distributed as dist

from .common import RANK

LENGTH = (1 << 31) + 4096


def check_over_two_gibibytes():
    x = ax.full(LENGTH, RANK + 1, "u1")
    x[-1] = 10 * (RANK + 1)

    def holds(y, body, last):
        assert y.shape == x.shape and y[:-1].min() == y[:-1].max() == body and y[-1] == last

    holds(dist.broadcast(x, 1), 2, 20)
    holds(dist.recv(x, 0), 1, 10) if RANK else dist.send(x, 1)
    own = x[: LENGTH * (RANK == 0)]
    holds(dist.all_gather(own, sizes=[LENGTH, 0]), 1, 10)
    holds(dist.all_reduce(x.view("u4")).view("u1"), 3, 30)
