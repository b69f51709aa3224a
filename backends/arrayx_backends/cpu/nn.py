"""The CPU's functions and shortcuts for `arrayx.nn`, which load with its first call."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from arrayx_signatures.table.decompositions import attention as bands
from arrayx_signatures.table.decompositions import windows

from . import _kernels, attention
from .functions import FUNCTIONS
from .shortcuts import FOR_LAYERS


def _by_slices(name: str, *operands: Any, **parameters: Any) -> Any:
    with numpy.errstate(all="ignore"):  # as quiet as the shortcuts
        return windows.by_slices(name, numpy, *operands, **parameters)


for _name in windows.FORMULAS:
    FUNCTIONS[_name] = functools.partial(_by_slices, _name)
    FOR_LAYERS[_name] = getattr(_kernels, _name.removeprefix("nn."))

FUNCTIONS["nn.attend"] = functools.partial(bands.attend, numpy)
FUNCTIONS["nn.attention_pullback"] = functools.partial(bands.pull, numpy)
FOR_LAYERS["nn.attend"], FOR_LAYERS["nn.attention_pullback"] = attention.attend, attention.pullback
