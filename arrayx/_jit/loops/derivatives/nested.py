"""A compiled region's backward pass, for adjoints that are themselves tracked.

That happens if a pullback is mapped or differentiated, by a transform that began after `vjp` ran.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import layout_of, ndarray, values_of, wrap
from arrayx_signatures.core.rows import ax

Pull = Callable[[list[ndarray], tuple[Any, ...]], None]


def pull_tracked(pull: Pull, adjoints: list[ndarray], saved: tuple[Any, ...]) -> None:
    """The pass is linear, so its matrix can be found one column at a time, and applied in rows."""
    for adjoint in adjoints:
        values_of(adjoint)  # makes `vmap` take one example at a time
    blocks = {id(adjoint): adjoint for adjoint in adjoints}
    copies = {key: numpy.zeros_like(layout_of(block)) for key, block in blocks.items()}
    views = [wrap(copies[id(adjoint)]) for adjoint in adjoints]
    parts, plain = _real_parts(blocks.values()), _real_parts(copies.values())

    def column(part: Any, index: tuple[int, ...]) -> Any:
        for each in plain:
            each[...] = 0
        part[index] = 1
        pull(views, saved)
        return numpy.concatenate([each.ravel() for each in plain])

    matrix = [column(part, index) for part in plain for index in numpy.ndindex(part.shape)]
    flat = ax.concatenate([part.ravel() for part in parts])
    pulled, start = ax.scale(flat[:, None], numpy.array(matrix)).sum(0), 0
    for part in parts:
        part[...] = pulled[start : (start := start + part.size)].reshape(part.shape)


def _real_parts(arrays: Any) -> list[Any]:
    return [x for a in arrays for x in ((a.real, a.imag) if a.dtype.kind == "c" else (a,))]
