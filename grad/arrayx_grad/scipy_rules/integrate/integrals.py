"""The derivatives of an integral: those of a Gauss rule that is refined until they converge.

Each piece between break points is split in two halves. A half is measured from its own end, as
`x = end + length * s**2`, which keeps nodes near the end distinct and removes an inverse square
root there. If the end is tracked, the nodes of the first interval move with it, and no others.
"""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_signatures.core.rows import ax

from ...batching import vmap
from ...implicit import change_in
from ..constants import is_differentiated, plain
from .probing import NoDerivative, Probe

_NODES, _WEIGHTS = numpy.polynomial.legendre.leggauss(10)
_NODES, _WEIGHTS = (_NODES + 1) / 2, _WEIGHTS / 2
_WHOLE = _NODES, _WEIGHTS
_SPLIT = numpy.append(_NODES, _NODES + 1) / 2, numpy.tile(_WEIGHTS, 2) / 2
_BOTH = numpy.append(_WHOLE[0], _SPLIT[0])
"""The error in an interval is estimated by comparing one rule over it with one over each half."""

_MOST_ROUNDS, _MOST_INTERVALS, _PIECES = 100, 20_000, 4
_ROUNDING = 1e-13
_LOOSEST = 1e-6
"""The relative error that is accepted when refining can go no further."""
_SAMPLES_PER_RULE = 21
"""QUADPACK's. Our first mesh has an interval for every two of its rules."""
_NEAR_END, _AT_END = 0.1, 1e-3
"""Values of `s`. No hint cuts below the first, and rounding may limit cuts below the second."""
_NARROWEST = 1e-9
"""The width of an interval at an end, relative to that end."""
_SMOOTH_POWER = 0.8
"""An integrand that follows a lower power of `s` is taken to be singular."""


class _Halves:
    """An interval is a row of three numbers: its half, and the `s` of its start and of its end."""

    def __init__(self, breaks: Sequence[Any]) -> None:
        self.ends, anchors, lengths, tails = [], [], [], []
        for a, b in itertools.pairwise(breaks):
            low, high = float(plain(a)), float(plain(b))
            middle = (low + high) / 2
            if not numpy.isfinite(middle):
                middle = low + 1 if low > -numpy.inf else high - 1 if high < numpy.inf else 0.0
            for end, place in (a, low), (b, high):
                tails.append(numpy.isinf(place))
                self.ends.append(0.0 if tails[-1] else end)
                anchors.append(middle if tails[-1] else place)
                lengths.append(numpy.sign(place) if tails[-1] else middle - place)
        self.anchors, self.lengths, self.tails = map(numpy.array, (anchors, lengths, tails))

    def intervals(self, hints: Any) -> Any:
        """A first mesh, which is also cut at these values of `x`."""
        rows = []
        for half, tail in enumerate(self.tails):
            with numpy.errstate(all="ignore"):
                along = (hints - self.anchors[half]) / self.lengths[half]
                s = 1 / (1 + along) if tail else numpy.sqrt(along)
            cuts = numpy.unique([0, *s[(s > (0 if tail else _NEAR_END)) & (s < 1)], 1])
            rows += [(half, *pair) for pair in itertools.pairwise(cuts)]
        return numpy.array(rows)

    def can_split(self, intervals: Any) -> Any:
        """Whether each is wide enough for `x` to keep a few digits of its distance from an end."""
        half, low, high = intervals[:, 0].astype(int), intervals[:, 1], intervals[:, 2]
        width = abs(self.lengths[half]) * (high**2 - low**2)
        is_clear = (
            self.tails[half] | (low > _AT_END) | (width > _NARROWEST * abs(self.anchors[half]))
        )
        return is_clear & (high - low > _ROUNDING * high)

    def place(self, intervals: Any, nodes: Any) -> tuple[Any, Any]:
        """The `x` of these nodes of [0, 1] in each interval, and its slope by them."""
        half, low, high = intervals[:, :1].astype(int), intervals[:, 1:2], intervals[:, 2:3]
        s, tail, length = low + (high - low) * nodes, self.tails[half], self.lengths[half]
        x = self.anchors[half] + length * numpy.where(tail, 1 / s - 1, s**2)
        slope = length * numpy.where(tail, -1 / s**2, 2 * s)
        if is_differentiated(self.ends):
            shift = change_in(ax.array(self.ends, float))[half] * (low == 0)
            x, slope = x + shift * (1 - (s / high) ** 2), slope - shift * (2 * s / high**2)
        return x, slope * ((high - low) * (1 - 2 * (half % 2)))


def _weights(rule: tuple[Any, Any], powers: Any, order: int) -> Any:
    """Gauss's for each interval, but made exact for `s**power` and its derivatives if it has one.

    Refining alone cannot get close enough to a singular end that is not at zero.
    """
    nodes, weights = rule[0], numpy.tile(rule[1], (len(powers), 1))
    for row in numpy.flatnonzero(numpy.isfinite(powers)):
        p = powers[row]
        # Each is `s**a * log(s)**k`.
        terms = [(1, 0), (p + 2, 0), (p + 2, 1), *((p, k) for k in range(order + 2))]
        basis = numpy.array([nodes**a * numpy.log(nodes) ** k for a, k in terms])
        exact = [(-1) ** k * math.factorial(k) / (a + 1) ** (k + 1) for a, k in terms]
        weights[row] += numpy.linalg.lstsq(basis, exact - basis @ rule[1], rcond=1e-12)[0]
    return weights


def _powers(intervals: Any, values: Any) -> Any:
    """The power of `s` that the integrand follows in a short first interval, or else NaN."""
    with numpy.errstate(all="ignore"):
        size = abs(values).max(0)
        powers = numpy.log2(size[:, 2] / size[:, 2 + len(_NODES)])  # the one node is half the other
    is_first = (intervals[:, 1] == 0) & (intervals[:, 2] < _NEAR_END)
    return numpy.where(is_first & (powers > -1) & (powers < _SMOOTH_POWER), powers, numpy.nan)


def change_in_integral(
    integrand: Callable[[Any], Any],
    breaks: Sequence[Any],
    samples: Sequence[float],
    tolerances: tuple[float, float],
) -> Any:
    """Zero, with the derivatives of the integral over `breaks`, which ascend and may be tracked.

    `samples` are where SciPy looked. They show where the integrand is hard.
    """
    halves, probe = _Halves(breaks), Probe(integrand, breaks)

    def terms(intervals: Any, nodes: Any) -> Any:
        x, slopes = halves.place(intervals, nodes)
        with numpy.errstate(all="ignore"):  # these nodes are not the caller's
            values = vmap(integrand)(x.ravel())
        return ax.moveaxis(values, 0, -1).reshape(*values.shape[1:], *x.shape) * slopes

    new = halves.intervals(
        numpy.sort(samples)[_SAMPLES_PER_RULE : -_SAMPLES_PER_RULE : 2 * _SAMPLES_PER_RULE]
    )
    # An interval that is kept has its power as a fourth number. `sums` has its error and its size.
    kept, sums, has_branches = numpy.empty((0, 4)), [], False
    for _ in range(_MOST_ROUNDS):
        found = numpy.array(probe(functools.partial(terms, new, _BOTH), probe.order))
        # The axes: order of derivative, component, interval, node.
        found = found.reshape(probe.order + 1, -1, len(new), len(_BOTH))
        has_branches |= bool(probe.branches)
        if not numpy.isfinite(found).all():
            raise NoDerivative("it is not finite")
        powers = _powers(new, found[0])
        whole = found[..., : len(_NODES)] * _weights(_WHOLE, powers, probe.order)
        split = found[..., len(_NODES) :] * _weights(_SPLIT, powers, probe.order)
        sums.append(numpy.max([abs(whole.sum(-1) - split.sum(-1)), abs(split).sum(-1)], 2))
        kept = numpy.vstack([kept, numpy.column_stack([new, powers])])
        errors, sizes = both = numpy.concatenate(sums, -1)
        allowed = max(tolerances[1], _ROUNDING) * sizes.sum(1) + 1e-300
        # A small derivative needs its own digits, unless it is the rounding error of a zero.
        allowed += min(tolerances[0], _ROUNDING * sizes.sum(1).max())
        shares = (errors / allowed[:, None]).max(0)
        is_bad = (shares > 0.5 / len(shares)) & halves.can_split(kept)
        count = len(kept) + (_PIECES - 1) * is_bad.sum()
        if shares.sum() <= 1 or not is_bad.any() or count > _MOST_INTERVALS:
            break
        half, low, high, _ = kept[is_bad].T[..., None]
        cuts = low + (high - low) * numpy.linspace(0, 1, _PIECES + 1)
        new = numpy.dstack(numpy.broadcast_arrays(half, cuts[:, :-1], cuts[:, 1:])).reshape(-1, 3)
        kept, sums = kept[~is_bad], [both[..., ~is_bad]]
    else:
        raise NoDerivative("it did not converge")
    if shares.sum() > 1 and not (errors.sum(1) <= _LOOSEST * sizes.sum(1) + allowed).all():
        raise NoDerivative("it did not converge")
    if has_branches:
        # A jump at a tracked break point moves with it, which the rule follows.
        x = numpy.sort(plain(halves.place(kept, _NODES)[0]), None)
        for part in numpy.split(x, x.searchsorted(plain([*filter(is_differentiated, breaks)]))):
            if len(part):
                probe.refuse_moving_jumps(integrand, part)
    weights = _weights(_SPLIT, kept[:, 3], probe.order)
    total = (terms(kept, _SPLIT[0]) * weights).sum((-2, -1))
    probe.require_source_of(total)
    return change_in(total)
