"""Combining terms in pairs along the first axis, so that the calls number about log2 of them."""

from __future__ import annotations

from typing import Any

import numpy
from numpy.typing import NDArray

from ..core.rows import ax


def fold(op: Any, terms: Any) -> Any:
    """One term in place of them all, with its axis kept."""
    while len(terms) > 1:
        pairs = op(terms[:-1:2], terms[1::2])
        terms = ax.concatenate([pairs, terms[-1:]]) if len(terms) % 2 else pairs
    return terms


def scan_in_place(op: Any, terms: Any) -> None:
    """Make each term the combination of all those up to it."""
    if len(terms) > 1:
        terms[1::2] = op(terms[:-1:2], terms[1::2])
        scan_in_place(op, terms[1::2])
        terms[2::2] = op(terms[1:-1:2], terms[2::2])


def ranks(lengths: NDArray[Any]) -> Any:
    """The position of each term in its run, for runs of these lengths."""
    return numpy.arange(lengths.sum()) - numpy.repeat(lengths.cumsum() - lengths, lengths)


def fold_runs(op: Any, terms: Any, lengths: NDArray[Any]) -> Any:
    """One term in place of each run of neighbours. No run is empty."""
    if op is ax.multiply and terms.dtype.kind in "fc":
        return _fold_runs_in_order(op, terms, lengths)
    while len(terms) > len(lengths):
        rank = ranks(lengths)
        firsts = numpy.flatnonzero(rank % 2 == 0)
        paired = numpy.flatnonzero((rank + 1 < numpy.repeat(lengths, lengths))[firsts])
        merged = terms[firsts]
        merged[paired] = op(terms[firsts[paired]], terms[firsts[paired] + 1])
        terms, lengths = merged, (lengths + 1) // 2
    return terms


def _fold_runs_in_order(op: Any, terms: Any, lengths: NDArray[Any]) -> Any:
    """For products, where part of a run can overflow though the whole does not."""
    starts = lengths.cumsum() - lengths
    totals = terms[starts]
    for length in numpy.unique(lengths[lengths > 1]):
        chosen = numpy.flatnonzero(lengths == length)
        totals[chosen] = op.reduce(terms[starts[chosen, None] + numpy.arange(length)], 1)
    return totals
