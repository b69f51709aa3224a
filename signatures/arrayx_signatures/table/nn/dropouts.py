"""Dropout. Each draws from the Generator `rng`, or else from NumPy's global state."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.devices import CPU
from ...core.hints import ArrayLike, Result
from ..decompositions import layers
from ..helpers import at_least_single, operand
from ._draws import require_probability, survivors
from ._floats import floats
from ._layers import masked, suits_kernel
from ._rows import rows
from ._writes import IN_PLACE, delivered, writable
from .activations import SELU_ALPHA, SELU_SCALE

Generator = numpy.random.Generator


def _drop(
    name: str,
    input: Any,
    p: float,
    training: bool,
    inplace: bool,
    rng: Any,
    axes: int | None,
    *,
    keeps_moments: bool = False,
) -> Any:
    """One draw for each index of the first `axes` axes."""
    require_probability(name, "p", p)
    if not training or p == 0:
        return input if inplace else operand(input)
    x = floats(name, writable(name, "input", input) if inplace else input)
    drawn = x.shape[:axes]
    kept = survivors(name, rng, drawn + (1,) * (x.ndim - len(drawn)), p, x.device)
    if p == 1:
        form: dict[str, Any] = {"fill": None, "shift": 0, "factor": 0}
    elif keeps_moments:
        saturation = -SELU_ALPHA * SELU_SCALE
        factor = ((1 - p) * (1 + p * saturation**2)) ** -0.5
        form = {"fill": saturation, "shift": p * saturation, "factor": factor}
    else:
        form = {"fill": None, "shift": 0, "factor": 1 / (1 - p)}
    if x.device != CPU and suits_kernel(x, constants=(p,)):
        result = masked(x, operand(kept), **form)
    else:
        result = layers.masked(at_least_single(x), kept, **form)
    return delivered(name, input, result, x.dtype, inplace)


def _channel_axes(name: str, input: Any, ranks: dict[int, int]) -> int:
    shape = operand(input).shape
    if len(shape) not in ranks:
        allowed = " or ".join(map(str, ranks))
        raise ValueError(f"{name} needs an input of {allowed} dimensions, not of shape {shape}")
    return ranks[len(shape)]


@rows.composite(**IN_PLACE)
def dropout(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    rng: Generator | None = None,
) -> Result:
    """Zero each element with probability `p`, and scale the rest to keep the mean."""
    return _drop("dropout", input, p, training, inplace, rng, None)


@rows.composite(**IN_PLACE)
def dropout1d(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    rng: Generator | None = None,
) -> Result:
    """`dropout` of whole channels of (N, C, L) or (C, L)."""
    axes = _channel_axes("dropout1d", input, {2: 1, 3: 2})
    return _drop("dropout1d", input, p, training, inplace, rng, axes)


@rows.composite(**IN_PLACE)
def dropout2d(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    rng: Generator | None = None,
) -> Result:
    """`dropout` of whole channels of (N, C, H, W), or of (N, C, L)."""
    axes = _channel_axes("dropout2d", input, {3: 2, 4: 2})
    return _drop("dropout2d", input, p, training, inplace, rng, axes)


@rows.composite(**IN_PLACE)
def dropout3d(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = True,
    inplace: bool = False,
    *,
    rng: Generator | None = None,
) -> Result:
    """`dropout` of whole channels of (N, C, D, H, W) or (C, D, H, W)."""
    axes = _channel_axes("dropout3d", input, {4: 1, 5: 2})
    return _drop("dropout3d", input, p, training, inplace, rng, axes)


@rows.composite(**IN_PLACE)
def alpha_dropout(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
    *,
    rng: Generator | None = None,
) -> Result:
    """Dropout for `selu`, which keeps a mean of 0 and a variance of 1."""
    return _drop("alpha_dropout", input, p, training, inplace, rng, None, keeps_moments=True)


@rows.composite(**IN_PLACE)
def feature_alpha_dropout(
    input: ArrayLike,
    p: float = 0.5,
    training: bool = False,
    inplace: bool = False,
    *,
    rng: Generator | None = None,
) -> Result:
    """`alpha_dropout` of whole channels of (N, C, ...)."""
    return _drop("feature_alpha_dropout", input, p, training, inplace, rng, 2, keeps_moments=True)
