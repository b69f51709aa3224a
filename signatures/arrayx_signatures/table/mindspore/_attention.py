"""What all the attention operators share: layouts, masks, sparse modes and the call of the kernel.

Inside, every operand is (batch, heads, length, size), or "BNSD".
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy

from ...core.rows import ax
from .. import nn  # noqa: F401 - importing declares the rows
from ..helpers import at_least_single, counting
from ..nn.large._sight import cut
from ._arrays import Floats, Rank, Reals
from ._steps import check_count, check_shape

# Layouts


def _axes(layout: str) -> str:
    """The layout with its hidden axis split. One with no batch axis counts as a batch of one."""
    axes = layout.replace("H", "ND").replace("T", "S")
    return axes if "B" in axes else f"B{axes}"


def heads_first(name: str, x: Any, layout: str, heads: int) -> Any:
    """An operand in BNSD."""
    check_shape(name, x, *[heads if axis == "N" else axis for axis in layout])
    if "H" in layout:
        if x.shape[-1] % heads:
            raise ValueError(f"{name} of shape {x.shape} cannot be split into {heads} heads")
        x = x.reshape(*x.shape[:-1], heads, x.shape[-1] // heads)
    return (x if "B" in layout else x[None]).transpose([*map(_axes(layout).index, "BNSD")])


def laid_out(x: Any, layout: str) -> Any:
    """The inverse of `heads_first`."""
    x = x.transpose([*map("BNSD".index, _axes(layout))])
    x = x if "B" in layout else x[0]
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1]) if "H" in layout else x


def shared_heads(name: str, count: int, heads: int) -> int:
    """How many heads the keys have. 0 means as many as the queries."""
    check_count(name, count, 0)
    if count and heads % count:
        raise ValueError(f"{name} must divide the {heads} heads of query, not be {count}")
    return count or heads


# Masks and biases


@dataclass(frozen=True)
class Named:
    """An argument that keeps its name, which twins spell variously. The class is a converter."""

    name: str
    value: Any


class Grid(Named):
    """An argument with a number for each score."""

    def fitted(self, shape: tuple[int, ...], may_be_longer: bool = True) -> Grid:
        """With the four axes of scores of this shape. A third axis from the end is the batch's."""
        x = self.value
        x = x[None, None] if x.ndim == 2 else x[:, None] if x.ndim == 3 else x
        for axis, (got, want) in enumerate(zip(x.shape, shape, strict=True)):
            if got not in (1, want) and not (may_be_longer and axis > 1 and got > want):
                raise ValueError(f"{self.name} of shape {self.value.shape} does not fit {shape}")
        return Grid(self.name, x)

    def part(self, examples: slice, rows: slice, columns: slice) -> Any:
        return cut(self.value, examples, slice(0, self.value.shape[1]), rows, columns)


def discarded(name: str, mask: Any) -> Grid:
    return Grid(name, mask if mask.dtype == bool else mask != 0)


Mask = Annotated[Reals, Rank(2, 3, 4), discarded]
Shift = Annotated[Floats, Rank(4), Grid]


# Sparse modes


class Sight(NamedTuple):
    """The keys that a query sees, in the words of `nn.flash_attention`."""

    window: tuple[int | None, int | None] = (None, None)
    align: str = "start"
    prefix: Any = None


CAUSAL = (None, 0)


def sight_of(sparse_mode: int, window: tuple[int, int], mask: Grid | None) -> Sight:
    """For the modes from 0 to 4."""
    if sparse_mode in (2, 3):
        return Sight(CAUSAL, "start" if sparse_mode == 2 else "end")
    if sparse_mode == 4:
        return Sight(window, "end")
    return Sight(window) if sparse_mode == 0 and mask else Sight()


def explicit_mask(sparse_mode: int, mask: Grid | None) -> Grid | None:
    """The mask, unless it is the triangle from which Ascend's kernels cut a mode's pattern."""
    if mask is None or sparse_mode in (0, 1, 5):
        return mask
    square = mask.value[..., : mask.value.shape[-1], :]
    rows, columns = (counting(length, square.device) for length in square.shape[-2:])
    if (square != (columns > rows[:, None])).any():
        raise ValueError(
            f"{mask.name} must be None, or discard just what is above its diagonal, "
            f"in sparse_mode {sparse_mode}"
        )
    return None


def attend(
    q: Any,
    k: Any,
    v: Any,
    scale: float,
    sight: Sight,
    bias: Any = None,
    discard: Any = None,
    **options: Any,
) -> tuple[Any, ...]:
    """`nn.flash_attention`, in at least single precision. `bias` is added after scaling."""
    q = at_least_single(q)
    mask = bias
    if discard is not None:
        mask = ~discard if bias is None else ax.where(discard, -numpy.inf, at_least_single(bias))
    reach = q.shape[2] + k.shape[2]
    before, after = (None if side is None or side >= reach else side for side in sight.window)
    return ax.nn.flash_attention(
        q,
        ax.asarray(k, q.dtype),
        ax.asarray(v, q.dtype),
        mask=mask,
        window=(before, after),
        align=sight.align,
        prefix_lengths=sight.prefix,
        scale=scale,
        **options,
    )
