"""Checking a device that has a generator of its own, whose numbers cannot be the CPU's.

The CPU computes the expected values from that device's numbers, which checks each row's arithmetic,
and that a seed repeats. The numbers themselves are checked for their distribution.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator

import numpy

from arrayx_signatures.core.planning.draws import has_own_generator
from arrayx_signatures.table import streams

COUNT = 40_000
ALLOWED = 6 * 0.5 / math.sqrt(COUNT)
"""Six standard errors of a share, at the least."""


@contextlib.contextmanager
def shared_with_the_cpu(device: str) -> Iterator[None]:
    token = streams.stand_in.set(device if has_own_generator(device) else "")
    try:
        yield
    finally:
        streams.stand_in.reset(token)


def problems(device: str) -> Iterator[str]:
    rng = numpy.random.default_rng(0)
    for p in (0.1, 0.5, 0.8):
        first, second, numbers = (
            numpy.asarray(streams.next_numbers(rng, (COUNT,), threshold, device))
            for threshold in (p, p, None)
        )
        for what, chosen, want in [
            ("a mask keeps", first, 1 - p),
            ("two masks both keep", first & second, (1 - p) ** 2),
            ("numbers reach it in", numbers >= p, 1 - p),
        ]:
            if abs(chosen.mean() - want) > ALLOWED:
                yield f"at p = {p}, {what} {chosen.mean():.1%} of the elements, not {want:.1%}"
