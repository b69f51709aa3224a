"""Constructors, and the functions that make a matrix from others."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy
from scipy import sparse

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain
from arrayx_signatures.core.interop.duck_arrays.matrices import as_array

from ..twins import twin
from .arithmetic import add
from .numbering import deduplicated, filled, joined, pattern_of, rearranged, values_at
from .stand_ins import become, kind_of, method, on_one_device

_KEEPS_ZEROS = "Zeros that may carry a derivative stay stored: all those of a tracked dense array."


def _construct(
    kind: Any, arg1: Any, shape: Any = None, dtype: Any = None, copy: bool = False, **options: Any
) -> Any:
    options |= {"shape": plain(shape), "copy": copy}
    format = kind((1, 1)).format
    if sparse.issparse(arg1):
        if not (format == "bsr" or format == arg1.format):
            arg1 = arg1.asformat(format)
        source = arg1 if format == arg1.format != "bsr" else deduplicated(arg1)
        matrix = rearranged(lambda numbers: kind(numbers, **options), source)
    elif not isinstance(arg1, tuple):
        matrix = rearranged(lambda numbers: kind(numbers, **options), arg1)
    elif all(isinstance(each, int | numpy.integer) for each in arg1):
        return kind(arg1, dtype=dtype, **options)
    elif len(arg1) == 2 and format in ("csr", "csc", "bsr"):
        entries = _construct(_coo_class(kind), arg1, shape, dtype)
        return _construct(kind, entries, **options | {"copy": False})
    else:
        indices = plain(arg1[1:])
        data = ax.asarray(as_array(arg1[0]), dtype)
        matrix = rearranged(lambda numbers: kind((numbers, *indices), **options), data)
        matrix._extra_zeros = False
    return matrix if dtype is None else matrix.astype(dtype, copy=False)


def _coo_class(*kinds: type) -> Any:
    is_array = any(issubclass(kind, sparse.sparray) for kind in kinds)
    return sparse.coo_array if is_array else sparse.coo_matrix


@method("__init__")
def _initialise(self: Any, *args: Any, **kwargs: Any) -> None:
    """For `type(matrix)(...)`."""
    become(self, _construct(kind_of(self), *args, **kwargs))


def _constructor(kind: type) -> Callable[..., Any]:
    return lambda *args, **kwargs: _construct(kind, *args, **kwargs)


for _format in "coo csr csc dia bsr lil dok".split():
    for _name in (f"{_format}_array", f"{_format}_matrix"):
        twin(f"sparse.{_name}", limits=_KEEPS_ZEROS)(_constructor(getattr(sparse, _name)))


def _diagonals(build: Any, diagonals: Any, dtype: Any = None, **options: Any) -> Any:
    build = functools.partial(build, dtype=int, **plain(options))
    if numpy.ndim(plain(options.get("offsets", 0))) == 0:
        return joined(lambda parts: build(*parts), [diagonals], dtype)
    return joined(build, list(diagonals), dtype)


twin("sparse.diags")(functools.partial(_diagonals, sparse.diags))
twin("sparse.diags_array")(functools.partial(_diagonals, sparse.diags_array))


@twin("sparse.spdiags")
def _spdiags(data: Any, **options: Any) -> Any:
    return rearranged(lambda numbers: sparse.spdiags(numbers, **plain(options)), data)


def _triangle(take: Any, A: Any, **options: Any) -> Any:
    return rearranged(lambda numbers: take(numbers, **options), deduplicated(A))


twin("sparse.triu")(functools.partial(_triangle, sparse.triu))
twin("sparse.tril")(functools.partial(_triangle, sparse.tril))


def _stacked(stack: Any, blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    return joined(lambda parts: stack(parts, format=format), list(blocks), dtype)


def _grid(build: Any, blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    def nested(parts: list[Any]) -> Any:
        remaining = iter(parts)
        return build([[next(remaining) for _ in row] for row in blocks], format=format)

    return joined(nested, [block for row in blocks for block in row], dtype)


for _name in ("hstack", "vstack", "block_diag"):
    twin(f"sparse.{_name}")(functools.partial(_stacked, getattr(sparse, _name)))
for _name in ("bmat", "block_array"):
    twin(f"sparse.{_name}")(functools.partial(_grid, getattr(sparse, _name)))


def _as_coo(*parts: Any) -> list[Any]:
    kind = _coo_class(*map(type, parts))
    return [deduplicated(_construct(kind, part)) for part in parts]


@twin("sparse.kron")
def _kron(A: Any, B: Any, format: Any = None) -> Any:
    A, B = _as_coo(A, B)
    height, width = (1, *B.shape)[-2:]

    def values(i: Any, j: Any) -> Any:
        factors = values_at(A, i // height, j // width), values_at(B, i % height, j % width)
        return ax.multiply(*on_one_device(*factors))

    return filled(sparse.kron(pattern_of(A), pattern_of(B), format), values)


@twin("sparse.kronsum")
def _kronsum(A: Any, B: Any, format: Any = None) -> Any:
    A, B = _as_coo(A, B)
    if not all(each.ndim == 2 and each.shape[0] == each.shape[1] for each in (A, B)):
        raise ValueError("kronsum needs square matrices")
    first, second = (sparse.identity(each.shape[0], each.dtype) for each in (A, B))
    return add(_kron(second, A, "coo"), _kron(B, first, "coo")).asformat(format)


@twin("sparse.find", limits=_KEEPS_ZEROS)
def _find(A: Any) -> Any:
    entries = _construct(sparse.coo_array, A, copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return entries.row, entries.col, entries.data
