"""What batch, layer and group norms share: the statistics, and the gradients from saved ones."""

from __future__ import annotations

from typing import Annotated, Any

from ...core._native import hooks
from ...core.rows import ax
from ..decompositions.layers import averaged
from ..helpers import cast, is_tracked
from ..nn.norms import with_statistics
from ._arrays import Floats, Rank
from ._backward import summed_to
from ._steps import check_shape

Axes = tuple[int, ...]
Channels = Annotated[Floats, Rank(least=2)]


def matching(x: Any, name: str, array: Any, *shape: int) -> Any:
    """An array of this shape, in the dtype of `x`. None stays None."""
    if array is None:
        return None
    check_shape(name, array, *shape)
    return cast(array, x.dtype)


def per_channel(x: Any, axis: int, /, **vectors: Any) -> list[Any]:
    """Checked vectors that broadcast along an axis of `x`. None stays None."""
    shape = (x.shape[axis], *[1] * (x.ndim - 1 - axis))
    checked = [matching(x, name, v, shape[0]) for name, v in vectors.items()]
    return [None if v is None else v.reshape(shape) for v in checked]


def normalized(
    x: Any, weight: Any, bias: Any, axes: Axes, eps: float, groups: int = 1
) -> tuple[Any, Any, Any]:
    """The result, and then as constants the mean and the variance, which keep their axes."""
    y, mean, variance = with_statistics(x, weight, bias, axes, eps, groups=groups)
    return y, ax.snapshot(mean), ax.snapshot(variance)


def _standardized(x: Any, mean: Any, rstd: Any, axes: Axes | None) -> tuple[Any, Any]:
    """(x - mean) * rstd, and `rstd`.

    The saved statistics are constants, but second derivatives need to know that they came from `x`.
    So they get the derivatives of the statistics over `axes`, and keep their values.
    """
    mean, rstd = ax.snapshot(mean), ax.snapshot(rstd)
    if axes is not None and is_tracked(x):
        fixed = ax.snapshot(x)
        change = x - fixed
        shift = averaged(change, axes)
        growth = averaged(2 * (fixed - mean) * change + ax.square(change - shift), axes)
        mean, rstd = mean + shift, rstd / ax.sqrt(1 + ax.square(rstd) * growth)
    return (x - mean) * rstd, rstd


def norm_gradients(
    dy: Any,
    x: Any,
    weight: Any,
    mean: Any,
    rstd: Any,
    axes: Axes | None,
    *,
    recentres: bool = False,
) -> tuple[Any, Any, Any]:
    """The gradients for `x`, the weight and the bias. The last two have the shape of `weight`.

    `axes` are those of the statistics, or None for running ones. `recentres` makes the first sum
    to zero even if `mean` is not that of `x`, as some of MindSpore's kernels do.
    """
    standard, rstd = _standardized(x, mean, rstd, axes)
    slopes = dy * weight
    if axes is not None:
        level = standard - averaged(standard, axes) if recentres else standard
        slopes = slopes - averaged(slopes, axes) - averaged(slopes * standard, axes) * level
    return slopes * rstd, summed_to(weight.shape, dy * standard), summed_to(weight.shape, dy)


def second_gradients(
    cotangents: tuple[Any, Any, Any], dy: Any, x: Any, weight: Any, *saved: Any
) -> tuple[Any, Any, Any]:
    """The pullback of `norm_gradients` for `x`, `dy` and `weight`. `saved` is the rest."""
    pull = hooks.transforms.vjp(
        lambda x, dy, weight: norm_gradients(dy, x, weight, *saved), x, dy, weight
    )[1]
    return tuple(pull(cotangents))


def typed_like(results: Any, *models: Any) -> tuple[Any, ...]:
    """Each result in the dtype and shape of its model."""
    pairs = zip(results, models, strict=True)
    return tuple(cast(result, model.dtype).reshape(model.shape) for result, model in pairs)
