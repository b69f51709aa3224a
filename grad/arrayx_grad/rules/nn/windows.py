"""Derivatives of convolution and pooling."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import conjugated
from arrayx_signatures.table.nn._windows import (
    correlation,
    correlation_to_input,
    correlation_to_weight,
    window_max,
    window_max_to_input,
    window_sum,
    window_sum_to_input,
)

from ..declare import linear, rule

linear(
    correlation,
    x=lambda g, weight, windows, groups: correlation_to_input(
        g, conjugated(weight), windows=windows, groups=groups
    ),
    weight=lambda g, x, windows, groups: correlation_to_weight(
        g, conjugated(x), windows=windows, groups=groups
    ),
)
linear(
    correlation_to_input,
    y=lambda g, weight, windows, groups: correlation(
        g, conjugated(weight), windows=windows, groups=groups
    ),
    weight=lambda g, y, windows, groups: correlation_to_weight(
        conjugated(y), g, windows=windows, groups=groups
    ),
)
linear(
    correlation_to_weight,
    y=lambda g, x, windows, groups: correlation(conjugated(x), g, windows=windows, groups=groups),
    x=lambda g, y, windows, groups: correlation_to_input(
        conjugated(y), g, windows=windows, groups=groups
    ),
)
linear(window_sum, x=lambda g, windows: window_sum_to_input(g, windows=windows))
linear(window_sum_to_input, y=lambda g, windows: window_sum(g, windows=windows))


def _picked(x: Any, index: Any) -> Any:
    planes, chosen = (a.reshape(*a.shape[:2], math.prod(a.shape[2:])) for a in (x, index))
    return ax.take_along_axis(planes, chosen, 2).reshape(index.shape)


rule(
    window_max,
    push={"x": lambda t, out: (_picked(t, out[1]), None)},
    pull={"x": lambda g, out, windows: window_max_to_input(g[0], out[1], windows=windows)},
)
rule(
    window_max_to_input,
    push={"y": lambda t, index, windows: window_max_to_input(t, index, windows=windows)},
    pull={"y": lambda g, index: _picked(g, index)},
)
