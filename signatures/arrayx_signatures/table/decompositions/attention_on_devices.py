"""Attention on a device that has no kernel for it: a few large products, and fused work between."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...core.decompositions import decomposes
from ...core.planning.attention import positions
from ...core.planning.fusing import fused
from ...core.rows import ax
from ..helpers import matmul_as
from .attention import Bands, Options, attend, pull


def packed(x: Any, groups: int = 1) -> Any:
    """`x`, or the copy that each product would make because its stack's axes do not merge."""
    return x.reshape(-1, groups * x.shape[-2], x.shape[-1]).reshape(x.shape) if x.size else x


class DeviceBands(Bands):
    """For operands that no transform follows."""

    def factor(self, x: Any) -> Any:
        return packed(x)

    def product(self, a: Any, b: Any, dtype: Any) -> Any:
        return matmul_as(a, b, dtype)

    def between_products(self, function: Callable[..., Any], *args: Any) -> Any:
        return fused(function, ax, *args)

    def positions(self, count: int) -> Any:
        return positions(self.query.device, count)


@decomposes("nn.attend", fuses=False)
def _attend(query: Any, key: Any, value: Any, mask: Any, *, options: Options) -> Any:
    return attend(DeviceBands(ax, query, key, value, mask, options))


@decomposes("nn.attention_pullback", fuses=False)
def _pull(query: Any, key: Any, value: Any, mask: Any, *known: Any, options: Options) -> Any:
    return pull(DeviceBands(ax, query, key, value, mask, options), *known)
