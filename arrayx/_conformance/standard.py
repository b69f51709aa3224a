"""The array API standard's names, signatures and promotion, on a device."""

from __future__ import annotations

import functools
import inspect
import itertools
from collections.abc import Iterator
from typing import Any

import numpy

import arrayx.array_api as xp

_MAKING = "*, dtype=None, device=None"
SIGNATURES = {
    """abs acos acosh asin asinh atan atanh bitwise_invert ceil conj cos cosh exp expm1 floor imag
    isfinite isinf isnan log log10 log1p log2 logical_not matrix_transpose negative nonzero positive
    real reciprocal round sign signbit sin sinh sqrt square tan tanh trunc unique_all unique_counts
    unique_inverse unique_values finfo iinfo linalg.det linalg.eig linalg.eigh linalg.eigvals
    linalg.eigvalsh linalg.inv linalg.matrix_transpose linalg.slogdet linalg.svdvals""": "x, /",
    """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor copysign
    divide equal floor_divide greater greater_equal hypot less less_equal logaddexp logical_and
    logical_or logical_xor matmul maximum minimum multiply nextafter not_equal pow remainder
    subtract can_cast tile linalg.matmul linalg.outer linalg.solve
    linalg.matrix_power""": "x, y, /",
    "where moveaxis": "x, y, z, /",
    "broadcast_arrays broadcast_shapes result_type": "*items",
    "all any argmax argmin count_nonzero max mean min": "x, /, *, axis=None, keepdims=False",
    "prod sum": "x, /, *, axis=None, dtype=None, keepdims=False",
    "std var": "x, /, *, axis=None, correction=0.0, keepdims=False",
    "cumulative_prod cumulative_sum": "x, /, *, axis=None, dtype=None, include_initial=False",
    "argsort sort": "x, /, *, axis=-1, descending=False, stable=True",
    "empty ones zeros": f"shape, {_MAKING}",
    "empty_like ones_like zeros_like": f"x, /, {_MAKING}",
    "full": f"shape, fill_value, {_MAKING}",
    "full_like": f"x, /, fill_value, {_MAKING}",
    "arange": f"start, /, stop=None, step=1, {_MAKING}",
    "asarray": f"x, /, {_MAKING}, copy=None",
    "eye": f"rows, columns=None, /, {_MAKING}, k=0",
    "linspace": f"start, stop, /, num, {_MAKING}, endpoint=True",
    "from_dlpack": "x, /, *, device=None, copy=None",
    "astype": "x, dtype, /, *, copy=True, device=None",
    "broadcast_to": "x, /, shape",
    "clip": "x, /, min=None, max=None",
    "concat stack unstack": "x, /, *, axis=0",
    "diff": "x, /, *, axis=-1, n=1, prepend=None, append=None",
    "expand_dims squeeze": "x, /, axis",
    "flip": "x, /, *, axis=None",
    "isdtype": "dtype, kind",
    "isin": "x, y, /, *, invert=False",
    "meshgrid": "*arrays, indexing='xy'",
    "permute_dims": "x, /, axes",
    "repeat take": "x, y, /, *, axis=None",
    "reshape": "x, /, shape, *, copy=None",
    "roll": "x, /, shift, *, axis=None",
    "searchsorted": "x, y, /, *, side='left', sorter=None",
    "take_along_axis vecdot linalg.cross linalg.vecdot": "x, y, /, *, axis=-1",
    "tensordot linalg.tensordot": "x, y, /, *, axes=2",
    "tril triu": "x, /, *, k=0",
    "linalg.cholesky": "x, /, *, upper=False",
    "linalg.diagonal": "x, /, *, offset=0",
    "linalg.matrix_norm": "x, /, *, keepdims=False, ord='fro'",
    "linalg.matrix_rank linalg.pinv": "x, /, *, rtol=None",
    "linalg.qr": "x, /, *, mode='reduced'",
    "linalg.svd": "x, /, *, full_matrices=True",
    "linalg.trace": "x, /, *, offset=0, dtype=None",
    "linalg.vector_norm": "x, /, *, axis=None, keepdims=False, ord=2",
    "fft.fft fft.ifft fft.rfft fft.irfft fft.hfft fft.ihfft": "x, /, *, n=None, axis=-1, norm=''",
    "fft.fftn fft.ifftn fft.rfftn fft.irfftn": "x, /, *, s=None, axes=None, norm=''",
    "fft.fftfreq fft.rfftfreq": f"n, /, {_MAKING}, d=1.0",
    "fft.fftshift fft.ifftshift": "x, /, *, axes=None",
}
WIDTHS = {"int": (8, 16, 32, 64), "uint": (8, 16, 32, 64), "float": (32, 64), "complex": (64, 128)}
DTYPES = [(kind, bits) for kind, widths in WIDTHS.items() for bits in widths]
OTHER_NAMES = "e inf nan newaxis pi bool __array_api_version__ __array_namespace_info__".split()
ATTRIBUTES = """dtype device mT ndim shape size T to_device __array_namespace__ __dlpack__
__dlpack_device__ __getitem__ __setitem__ __bool__ __int__ __float__ __complex__
__index__""".split()


def problems(device: str) -> Iterator[str]:
    for name in (*OTHER_NAMES, *[f"{kind}{bits}" for kind, bits in DTYPES]):
        if not hasattr(xp, name):
            yield f"{name} is missing"
    for names, parameters in SIGNATURES.items():
        for name in names.split():
            if not _accepts(name, inspect.signature(eval(f"lambda {parameters}: None"))):
                yield f"{name} is missing, or does not take ({parameters})"
    for first, second in itertools.product(DTYPES, repeat=2):
        if (promoted := _promoted(first, second)) is not None:
            yield from _check_sum(device, first, second, promoted)
    matrix = xp.zeros((1, 1), device=device)
    yield from (f"arrays have no {name}" for name in ATTRIBUTES if not hasattr(matrix, name))


def _accepts(name: str, standard: inspect.Signature) -> bool:
    """Whether every way of passing the standard's parameters fits our function."""
    every = standard.parameters.values()
    positional = [p.name for p in every if p.kind not in (p.KEYWORD_ONLY, p.VAR_KEYWORD)]
    named = {p.name: None for p in every if p.kind in (p.KEYWORD_ONLY, p.POSITIONAL_OR_KEYWORD)}
    required = [p for p in every if p.default is p.empty]
    try:
        ours = inspect.signature(functools.reduce(getattr, name.split("."), xp))  # type: ignore[arg-type]
        ours.bind(*required)
        ours.bind(*positional, **{key: None for key in named if key not in positional})
        ours.bind(*[key for key in positional if key not in named], **named)
    except (AttributeError, TypeError):
        return False
    return True


def _promoted(first: tuple[str, int], second: tuple[str, int]) -> str | None:
    """The standard's answer, or None where it gives none."""
    (kind, bits), (other_kind, other_bits) = sorted((first, second))
    if kind == other_kind:
        return f"{kind}{max(bits, other_bits)}"
    if (kind, other_kind) in (("int", "uint"), ("complex", "float")) and (
        other_bits < 64 or kind == "complex"
    ):
        return f"{kind}{max(bits, 2 * other_bits)}"
    return None


def _check_sum(
    device: str, first: tuple[str, int], second: tuple[str, int], promoted: str
) -> Iterator[str]:
    names = [f"{kind}{bits}" for kind, bits in (first, second)]
    try:
        x, y = (xp.asarray([1, 2], dtype=getattr(xp, name), device=device) for name in names)
        total: Any = x + y + 1  # a Python scalar must not change the dtype
        found = total.dtype.name, total.device, numpy.asarray(total).tolist()
    except Exception as error:
        yield f"{' + '.join(names)} raised {type(error).__name__}: {error}"
        return
    if found != (promoted, device, [3, 5]) or xp.result_type(x, y) != getattr(xp, promoted):
        yield f"{' + '.join(names)} gave {found}, not {promoted} [3, 5]"
