"""Random draws.

The numbers are not MindSpore's, only their distributions. No derivative flows through a draw.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.decompositions import kind_of
from ...core.hints import Array
from ...core.rows import ax
from ..helpers import constant
from ._arrays import Floats, FloatTarget, Rank, Reals, RealTarget, Tensor, floats, ml_dtypes, reals
from ._dtypes import FLOAT32
from ._options import Counts, DType, FloatDType, Fraction, Real, RealDType, Whole, Within
from ._rows import operator
from ._steps import check_broadcasts, check_count, common_shape, overwritten
from ._streams import stream, unseeded_stream


def _as(dtype: DType, draws: Any) -> Array:
    return ax.asarray(numpy.asarray(draws).astype(dtype))


def _as_in_range(dtype: DType, draws: Any, low: float, high: float) -> Array:
    """`_as`, except that nothing is rounded out of [low, high)."""
    if kind_of(dtype) == "f":
        ends = numpy.array([low, high], numpy.float64).astype(dtype)
        is_outside = [float(ends[0]) < low, float(ends[1]) >= high]
        ends = numpy.where(is_outside, numpy.nextafter(ends, ends[::-1]), ends)
        draws = numpy.clip(draws, float(ends[0]), float(ends[1]))
    return _as(dtype, draws)


def _check_fit(dtype: DType, **numbers: float) -> None:
    low: float
    high: float
    if kind_of(dtype) == "f":
        high = float(ml_dtypes.finfo(dtype).max)
        low = -high
    else:
        low, high = (0, 1) if dtype.kind == "b" else (numpy.iinfo(dtype).min, _last_integer(dtype))
    for name, number in numbers.items():
        if not low <= number <= high:
            raise ValueError(f"{name} is {number}, which {dtype} cannot hold")


def _last_integer(dtype: DType) -> int:
    """The end of the run of integers that `dtype` holds exactly."""
    if kind_of(dtype) == "f":
        return int(2 ** (ml_dtypes.finfo(dtype).nmant + 1))
    return 1 if dtype.kind == "b" else int(numpy.iinfo(dtype).max)


# Uniform


@operator("random.Generator.random")
def RandExt(shape: Counts, seed: Whole, offset: Whole, dtype: FloatDType | None = None) -> Array:
    """Uniform draws from [0, 1), in float32 by default.

    A seed and an offset always give the same numbers, on any device. Another offset gives
    independent ones. `Generator` hands out such pairs.
    """
    dtype = FLOAT32 if dtype is None else dtype
    return _as_in_range(dtype, stream(seed, offset).random(shape), 0, 1)


@operator("random.Generator.random")
def RandLikeExt(
    tensor: Tensor, seed: Whole, offset: Whole, dtype: FloatDType | None = None
) -> Array:
    """`RandExt`, with the shape of `tensor` and by default its dtype."""
    dtype = floats("tensor", tensor).dtype if dtype is None else dtype
    return RandExt(tensor.shape, seed, offset, dtype)


def _uniform(like: Any, source: numpy.random.Generator, **bounds: float) -> Array:
    (first, low), (second, high) = bounds.items()
    _check_fit(like.dtype, **bounds)
    if low > high:
        raise ValueError(f"{first} must not exceed {second}, but they are {low} and {high}")
    draws = source.uniform(low, high, like.shape)
    if kind_of(like.dtype) != "f":
        draws = numpy.floor(draws)
    return _as_in_range(like.dtype, draws, low, high)


@operator("random.Generator.uniform")
def UniformExt(tensor: Reals, a: Real, b: Real, seed: Whole, offset: Whole) -> Array:
    """Uniform draws from [a, b), like `tensor`. For integers they are rounded down."""
    return _uniform(tensor, stream(seed, offset), a=a, b=b)


@operator("random.Generator.uniform")
def InplaceUniform(input: RealTarget, from_: Real, to: Real, seed: Whole, offset: Whole) -> Array:
    """`UniformExt`, written to `input`."""
    return overwritten(input, _uniform(input, stream(seed, offset), from_=from_, to=to))


# Integers


def _integers(
    shape: tuple[int, ...], dtype: DType, source: numpy.random.Generator, **bounds: int
) -> Array:
    (first, low), (second, high) = bounds.items()
    if low >= high:
        raise ValueError(f"{first} must be less than {second}, but they are {low} and {high}")
    wide = numpy.dtype(numpy.uint64 if dtype.kind == "u" else numpy.int64)
    for each in (dtype, wide):
        _check_fit(each, **{first: low, f"{second} - 1": high - 1})
    return _as_in_range(dtype, source.integers(low, high, shape, wide), low, high)


@operator("random.Generator.integers")
def RandInt(
    low: int,
    high: int,
    shape: Counts,
    seed: Whole,
    offset: Whole,
    dtype: RealDType | None = None,
) -> Array:
    """Uniform integers from [low, high), in int64 by default."""
    dtype = numpy.dtype(numpy.int64) if dtype is None else dtype
    return _integers(shape, dtype, stream(seed, offset), low=low, high=high)


@operator("random.Generator.integers")
def RandIntLike(
    input: Tensor,
    low: int,
    high: int,
    seed: Whole,
    offset: Whole,
    dtype: RealDType | None = None,
) -> Array:
    """`RandInt`, with the shape of `input` and by default its dtype."""
    dtype = reals("input", input).dtype if dtype is None else dtype
    return RandInt(low, high, input.shape, seed, offset, dtype)


@operator("random.Generator.integers")
def InplaceRandom(
    input: RealTarget, from_: int = 0, to: int | None = None, seed: Whole = 0, offset: Whole = 0
) -> Array:
    """Uniform integers from [from_, to), written to `input`.

    By default they reach the largest integer up to which the dtype holds every one.
    """
    to = _last_integer(input.dtype) + 1 if to is None else to
    draws = _integers(input.shape, input.dtype, stream(seed, offset), from_=from_, to=to)
    return overwritten(input, draws)


@operator("random.Generator.permutation")
def RandpermExt(n: Whole, seed: Whole, offset: Whole, dtype: RealDType = "int64") -> Array:
    """The integers below `n`, shuffled. `dtype` must hold them all exactly."""
    check_count("n", n, 0, _last_integer(dtype) + 1)
    return _as(dtype, stream(seed, offset).permutation(n))


@operator("random.Generator.permutation")
def RandpermV2(n: Whole, seed: Whole = 0, offset: Whole = 0, dtype: RealDType = "int64") -> Array:
    """`RandpermExt`, except that a seed of -1 gives another order at each call."""
    check_count("seed", seed, -1)
    check_count("offset", offset, 0)
    seed = int(unseeded_stream().integers(2**63)) if seed == -1 else seed
    return RandpermExt(n, seed, offset, dtype)


# Normal and exponential


@operator("random.Generator.standard_normal")
def Randn(shape: Counts, seed: Whole, offset: Whole, dtype: FloatDType | None = None) -> Array:
    """Standard normal draws, in float32 by default."""
    dtype = FLOAT32 if dtype is None else dtype
    return _as(dtype, stream(seed, offset).standard_normal(shape))


@operator("random.Generator.standard_normal")
def RandnLike(input: Tensor, seed: Whole, offset: Whole, dtype: FloatDType | None = None) -> Array:
    """`Randn`, with the shape of `input` and by default its dtype."""
    dtype = floats("input", input).dtype if dtype is None else dtype
    return Randn(input.shape, seed, offset, dtype)


def _normal(mean: Any, std: Any, shape: tuple[int, ...], dtype: DType, *key: int) -> Array:
    """It is scaled on the host too, as devices round differently."""
    source = stream(*key)
    mean, std = (numpy.asarray(constant(x), numpy.float64) for x in (mean, std))
    if not (std >= 0).all():
        raise ValueError(f"std must not be negative or NaN, but has {std.min()}")
    return _as(dtype, mean + std * source.standard_normal(shape))


@operator("random.Generator.normal")
def NormalFloatFloat(mean: Real, std: Real, size: Counts, seed: Whole, offset: Whole) -> Array:
    """Normal draws in float32."""
    return _normal(mean, std, size, FLOAT32, seed, offset)


@operator("random.Generator.normal")
def NormalFloatTensor(mean: float, std: Floats, seed: Whole, offset: Whole) -> Array:
    """A normal draw for each element of `std`, which gets a gradient of zero."""
    return _normal(mean, std, std.shape, std.dtype, seed, offset)


@operator("random.Generator.normal")
def NormalTensorFloat(mean: Floats, std: Real, seed: Whole, offset: Whole) -> Array:
    """A normal draw for each element of `mean`, which gets a gradient of zero."""
    return _normal(mean, std, mean.shape, mean.dtype, seed, offset)


@operator("random.Generator.normal")
def NormalTensorTensor(mean: Floats, std: Floats, seed: Whole, offset: Whole) -> Array:
    """Normal draws in the dtype of `mean`. It broadcasts with `std`, and neither has a gradient."""
    return _normal(mean, std, common_shape(mean=mean, std=std), mean.dtype, seed, offset)


@operator("random.Generator.normal")
def InplaceNormal(input: FloatTarget, mean: Real, std: Real, seed: Whole, offset: Whole) -> Array:
    """Normal draws, written to `input`."""
    return overwritten(input, _normal(mean, std, input.shape, input.dtype, seed, offset))


@operator("random.Generator.exponential")
def InplaceExponential(
    input: FloatTarget, lambd: Annotated[Real, Within(0, excludes=0)], seed: Whole, offset: Whole
) -> Array:
    """Exponential draws with the rate `lambd`, written to `input`."""
    draws = stream(seed, offset).standard_exponential(input.shape) / lambd
    return overwritten(input, _as(input.dtype, draws))


# Choices


def _coins(name: str, p: Any, like: Any, seed: int, offset: int) -> Array:
    source = stream(seed, offset)
    chances = numpy.asarray(constant(p), numpy.float64)
    if not ((chances >= 0) & (chances <= 1)).all():
        raise ValueError(f"{name} must hold probabilities, from 0 to 1")
    return _as(like.dtype, source.random(like.shape) < chances)


@operator("random.Generator.binomial")
def BernoulliExt(input: Reals, seed: Whole, offset: Whole) -> Array:
    """1 with the chance that each element gives, and otherwise 0."""
    return _coins("input", input, input, seed, offset)


@operator("random.Generator.binomial")
def InplaceBernoulliScalar(input: RealTarget, p: Fraction, seed: Whole, offset: Whole) -> Array:
    """1 with the chance `p`, and otherwise 0, written to `input`."""
    return overwritten(input, _coins("p", p, input, seed, offset))


@operator("random.Generator.binomial")
def InplaceBernoulliTensor(input: RealTarget, p: Reals, seed: Whole, offset: Whole) -> Array:
    """`InplaceBernoulliScalar`, with an array of chances that broadcasts to `input`."""
    check_broadcasts("p", p, input.shape)
    return overwritten(input, _coins("p", p, input, seed, offset))


@operator("random.Generator.choice")
def MultinomialExt(
    input: Annotated[Floats, Rank(1, 2)],
    num_samples: int,
    replacement: bool,
    seed: Whole,
    offset: Whole,
) -> Array:
    """Indices drawn from each row of weights, which need not add up to 1."""
    check_count("num_samples", num_samples, 1)
    source = stream(seed, offset)
    rows = numpy.atleast_2d(numpy.asarray(constant(input), numpy.float64))
    if not (numpy.isfinite(rows) & (rows >= 0)).all() or not rows.any(1).all():
        raise ValueError("input must be finite and not negative, with some weight in each row")
    if not replacement and (numpy.count_nonzero(rows, 1) < num_samples).any():
        raise ValueError(
            f"without replacement, each row of input needs num_samples = {num_samples} "
            "positive weights"
        )
    picks = [source.choice(len(x), num_samples, replacement, x / x.sum()) for x in rows]
    return _as(numpy.int64, numpy.reshape(picks, (*input.shape[:-1], num_samples)))
