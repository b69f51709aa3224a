"""Index notation, as views, sums and matrix products."""

from __future__ import annotations

import functools
import itertools
import math
import string
from typing import Any

import numpy

from ..core._native import layout_of, view_of
from ..core.rows import ax
from ._layouts import ordered_as_by
from .helpers import as_factor, cast, operand, scalar_if_0d

Term = tuple[str, Any]


def contract(arguments: tuple[Any, ...], dtype: Any, order: str, optimize: Any) -> Any:
    if not isinstance(arguments[0], str):
        arguments = _with_subscripts(arguments)
    arrays = [operand(value) for value in arguments[1:]]
    inputs, output = _parse(arguments[0], tuple(array.shape for array in arrays))
    if len(arrays) == 1 and set(inputs[0]) == set(output) and dtype is None:
        return scalar_if_0d(_relabelled(inputs[0], ax.asarray(arrays[0]), output))

    dtype = dtype or ax.result_type(*arrays)
    terms = _converted(
        [_simplified(*term) for term in zip(inputs, arrays, strict=True)], output, dtype
    )
    lengths = {
        label: n for labels, array in terms for label, n in zip(labels, array.shape, strict=True)
    }

    def surviving(pair: tuple[int, int]) -> str:
        elsewhere = output + "".join(
            term[0] for index, term in enumerate(terms) if index not in pair
        )
        return "".join(
            dict.fromkeys(c for index in pair for c in terms[index][0] if c in elsewhere)
        )

    while len(terms) > 1:
        pairs = itertools.combinations(range(len(terms)), 2)
        pair = min(pairs, key=lambda pair: math.prod(lengths[label] for label in surviving(pair)))
        product = _product(terms[pair[0]], terms[pair[1]], surviving(pair), lengths)
        terms = [term for index, term in enumerate(terms) if index not in pair] + [product]
    labels, result = _summed(terms[0], output)
    result = result.transpose([labels.index(label) for label in output if label in labels])
    result = result.reshape([lengths.get(label, 1) for label in output])
    sample_call = functools.partial(numpy.einsum, arguments[0], order=order, optimize=optimize)
    result = result if len(arrays) > 1 else result.copy()
    return scalar_if_0d(ordered_as_by(sample_call, arrays, result))


def _with_subscripts(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    """The string form of a call that gives a list of numbers after each operand."""
    letters = string.ascii_uppercase + string.ascii_lowercase

    def spelled(axes: Any) -> str:
        return "".join("..." if axis is Ellipsis else letters[axis] for axis in axes)

    output = f"->{spelled(arguments[-1])}" if len(arguments) % 2 else ""
    return ",".join(map(spelled, arguments[1::2])) + output, *arguments[:-1:2]


@functools.lru_cache(maxsize=512)
def _parse(subscripts: str, shapes: tuple[tuple[int, ...], ...]) -> tuple[list[str], str]:
    """A label for every axis of each operand, and of the result."""
    numpy.einsum(subscripts, *[numpy.empty([min(n, 1) for n in shape]) for shape in shapes])
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        output = "..." + "".join(sorted(c for c in set(left) if c.isalpha() and left.count(c) == 1))
    spare = "".join(c for c in string.ascii_letters if c not in subscripts)
    inputs, widest = [], 0
    for labels, shape in zip(left.split(","), shapes, strict=True):
        width = len(shape) - len(labels) + 3 if "..." in labels else 0
        inputs.append(labels.replace("...", spare[:width][::-1]))
        widest = max(widest, width)
    seen: dict[str, int] = {}
    for label, length in zip("".join(inputs), itertools.chain(*shapes), strict=True):
        if length != 1 and seen.setdefault(label, length) != length:
            raise ValueError(f"einsum: operands of shapes {shapes} do not fit {subscripts!r}")
    return inputs, output.replace("...", spare[:widest][::-1])


def _relabelled(labels: str, array: Any, wanted: str) -> Any:
    """The view that takes diagonals and reorders axes."""
    if labels == wanted:
        return array
    return view_of(array, numpy.einsum(f"{labels}->{wanted}", layout_of(array)))


def _simplified(labels: str, array: Any) -> Term:
    """Without repeated labels, or axes of length 1, which broadcast."""
    distinct = "".join(dict.fromkeys(labels))
    array = _relabelled(labels, array, distinct)
    long = {label: n for label, n in zip(distinct, array.shape, strict=True) if n != 1}
    return "".join(long), array.reshape(tuple(long.values()))


def _converted(terms: list[Term], output: str, dtype: Any) -> list[Term]:
    """In `dtype`, unless a term goes straight into a product with the only other, which has it."""
    converted = []
    for (labels, array), (others, other) in zip(terms, terms[::-1], strict=True):
        is_factor = len(terms) == 2 and other.dtype == dtype and set(labels) <= set(others + output)
        converted.append(
            (labels, as_factor(array, other.dtype) if is_factor else cast(array, dtype))
        )
    return converted


def _summed(term: Term, kept: str) -> Term:
    labels, array = term
    axes = tuple(axis for axis, label in enumerate(labels) if label not in kept)
    return "".join(c for c in labels if c in kept), array.sum(axes, array.dtype) if axes else array


def _product(first: Term, second: Term, kept: str, lengths: dict[str, int]) -> Term:
    (left, a), (right, b) = _summed(first, kept + second[0]), _summed(second, kept + first[0])
    stack = [c for c in left if c in right and c in kept]
    inner = [c for c in left if c in right and c not in kept]
    rows, columns = [c for c in left if c not in right], [c for c in right if c not in left]

    def grouped(labels: str, array: Any, *groups: list[str]) -> Any:
        array = array.transpose([labels.index(label) for group in groups for label in group])
        return array.reshape([math.prod(lengths[label] for label in group) for group in groups])

    a, b = grouped(left, a, stack, rows, inner), grouped(right, b, stack, inner, columns)
    labels = "".join(stack + rows + columns)
    return labels, (a @ b if inner else a * b).reshape([lengths[label] for label in labels])
