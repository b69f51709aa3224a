"""Attention on a device that has no kernel for it: a few large products, and fused work between."""

from __future__ import annotations

from typing import Any

from ...core.decompositions import decomposes
from ...core.planning.attention import positions
from ...core.rows import ax
from .attention import Bands, Options, attend, pull


class DeviceBands(Bands):
    """For operands that no transform follows."""

    def factor(self, x: Any) -> Any:
        # A product copies a stack whose axes do not merge. Here that is done once for them all.
        return super().factor(x).reshape(-1, *x.shape[-2:]).reshape(x.shape)

    def positions(self, count: int) -> Any:
        return positions(self.query.device, count)


@decomposes("nn.attend", fuses=False)
def _attend(query: Any, key: Any, value: Any, mask: Any, *, options: Options) -> Any:
    return attend(DeviceBands(ax, query, key, value, mask, options))


@decomposes("nn.attention_pullback", fuses=False)
def _pull(query: Any, key: Any, value: Any, mask: Any, *known: Any, options: Options) -> Any:
    return pull(DeviceBands(ax, query, key, value, mask, options), *known)
