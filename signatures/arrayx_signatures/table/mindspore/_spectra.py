"""The arguments that Fourier and cosine transforms share."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ._arrays import Rank, Tensor
from ._dtypes import widened
from ._steps import distinct_axes


def _single_or_double(name: str, x: Any) -> Any:
    return widened(x)


Signal = Annotated[Tensor, Rank(least=1), _single_or_double]
Scaling = Literal["backward", "ortho", "forward"]


def lengths_and_axes(x: Any, **given: Any) -> tuple[list[int], tuple[int, ...]]:
    """The length of each transform and its axis, from two arguments that say so or are None."""
    (lengths_name, lengths), (axes_name, axes) = given.items()
    lengths, axes = ((each,) if type(each) is int else each for each in (lengths, axes))
    if axes is None:
        if lengths is not None and not 0 < len(lengths) <= x.ndim:
            raise ValueError(f"{lengths_name} must have 1 to {x.ndim} lengths, but is {lengths}")
        axes = range(-len(lengths or x.shape), 0)
    places = distinct_axes(axes_name, axes, x.ndim)
    if not places:
        raise ValueError(f"{axes_name} must name at least one axis")
    sizes = [x.shape[axis] for axis in places] if lengths is None else [*lengths]
    if len(sizes) != len(places) or min(sizes) < 1:
        raise ValueError(
            f"{lengths_name} must be a positive length for each of {axes_name}, but is {sizes}"
        )
    return sizes, places
