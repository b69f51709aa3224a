"""Every operation, declared once. Importing this package fills the table."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from ..core import decompositions as _decompositions
from ..core._native import Op, registered_ops
from . import (  # noqa: F401
    arithmetic,
    calculus,
    creation,
    fft,
    files,
    indexing,
    joining,
    linalg,
    logic,
    methods,
    nans,
    pointwise,
    polynomials,
    primitives,
    products,
    queries,
    reductions,
    shaping,
    sorting,
    statistics,
    transcendental,
    ufunc_methods,
)

_decompositions.TABLE.sources.update(
    {
        "": f"{__name__}.decompositions.basic",
        "nn.": f"{__name__}.decompositions.windows",
        "special.": f"{__name__}.decompositions.special",
    }
)

ops: Mapping[str, Op[..., Any]] = MappingProxyType(registered_ops())
"""Every row's op, by its dotted name."""


def public_functions(namespace: str = "") -> dict[str, Op[..., Any]]:
    """What the table puts in `arrayx`, or in a submodule such as "linalg", aliases included."""
    return {
        name: op
        for op in ops.values()
        if op.row.public and op.row.name.rpartition(".")[0] == namespace
        for name in (op.row.declaration.__name__, *op.row.aliases)
    }
