"""Few launches on a device that cannot generate kernels, from those that its backend has.

These have no derivatives, so a tracked array gets the ordinary operations instead.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import arrayx as ax
from arrayx_signatures.core._native import before_read, innermost_level, layout_of, view_of
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.placement import allocate
from arrayx_signatures.core.planning.launch import find, launch
from arrayx_signatures.core.planning.moves import dense

Arrays = Sequence[Any]
FEWEST_TO_JOIN, JOINED_SIZE = 3, 1 << 24
"""Beyond that many elements, joining costs more in passes over memory than it saves in launches."""


def _can_run(kernel: str, arrays: Arrays) -> bool:
    """Whether there is this kernel for them, and they have one device and one shape."""
    first = arrays[0]
    for x in arrays:
        if type(x) is not ax.ndarray or x.device == CPU or not find(x.device, kernel, x.dtype):
            return False
        if (x.device, x.shape) != (first.device, first.shape):
            return False
    return first.size > 0 and innermost_level(arrays) is None


def by_kernel(kernel: str, inputs: Arrays, like: Arrays, **numbers: Any) -> list[Any] | None:
    """New arrays, of the shapes and dtypes of `like`; None if the kernel cannot compute them."""
    if not (_can_run(kernel, inputs) and all(isinstance(x, int | float) for x in numbers.values())):
        return None
    for x in inputs:
        before_read(x)
    outs = [allocate(x.device, x.shape, x.dtype) for x in like]
    return outs if launch(kernel, inputs[0].dtype, inputs, outs, **numbers) else None


def batches(rows: Sequence[Arrays]) -> Iterator[list[int]]:
    """The positions of the rows, in groups that can be joined column by column."""
    alike: dict[Any, list[int]] = {}
    for position, row in enumerate(rows):
        if _can_run("optim.join", row):
            alike.setdefault((row[0].device, *[x.dtype for x in row]), []).append(position)
        else:
            yield [position]
    for positions in alike.values():
        positions.sort(key=lambda position: rows[position][0].size, reverse=True)
        while positions:
            batch = [positions.pop()]
            size = rows[batch[0]][0].size
            while positions and (size := size + rows[positions[-1]][0].size) <= JOINED_SIZE:
                batch.append(positions.pop())
            yield from [batch] if len(batch) >= FEWEST_TO_JOIN else ([one] for one in batch)


def joined(arrays: Arrays) -> Any:
    """The elements of a batch's column in one vector. An array that is alone stays as it is."""
    if len(arrays) == 1:
        return arrays[0]
    for x in arrays:
        before_read(x)
    out = allocate(arrays[0].device, (sum(x.size for x in arrays),), arrays[0].dtype)
    parts = [_flat(dense(x)) for x in arrays]
    return out if launch("optim.join", out.dtype, parts, [out]) else ax.concatenate(parts)


def split(vector: Any, like: Arrays) -> list[Any]:
    """The inverse of `joined`. Each part has its own memory, so none keeps the others alive."""
    if len(like) == 1:
        return [vector]
    if _can_run("optim.split", [vector]):
        before_read(vector)
        outs = [allocate(vector.device, x.shape, vector.dtype) for x in like]
        if launch("optim.split", vector.dtype, [vector], list(map(_flat, outs))):
            return outs
    ends = itertools.accumulate(x.size for x in like)
    return [vector[n - x.size : n].reshape(x.shape).copy() for n, x in zip(ends, like, strict=True)]


def _flat(x: Any) -> Any:
    return view_of(x, layout_of(x).reshape(-1))


def in_batches(function: Callable[..., Arrays], rows: Sequence[Arrays]) -> list[Arrays]:
    """`function(*row)` for each row, where the function is elementwise and gives several arrays."""
    results: dict[int, Arrays] = {}
    for batch in batches(rows):
        if len(batch) == 1:
            results[batch[0]] = function(*rows[batch[0]])
            continue
        columns = list(zip(*[rows[position] for position in batch], strict=True))
        parts = [split(vector, columns[0]) for vector in function(*map(joined, columns))]
        results.update(zip(batch, zip(*parts, strict=True), strict=True))
    return [results[position] for position in range(len(rows))]


def add_scaled(x: Any, factor: Any, y: Any) -> Any:
    found = by_kernel("optim.add_scaled", [x, y], [x], factor=factor)
    return found[0] if found else x + factor * y


def add_square(x: Any, factor: Any, y: Any) -> Any:
    found = by_kernel("optim.add_square", [x, y], [x], factor=factor)
    return found[0] if found else x + factor * (y * y)


def add_quotient(x: Any, factor: Any, y: Any, z: Any) -> Any:
    found = by_kernel("optim.add_quotient", [x, y, z], [x], factor=factor)
    return found[0] if found else x + factor * y / z
