"""Casts of NumPy's arrays by the shortcut, which is far quicker for half precision."""

from __future__ import annotations

from typing import Any

from arrayx_signatures.core.specs import working_dtype

from . import _kernels


def cast(x: Any, dtype: Any) -> Any:
    found = x if x.dtype == dtype else _kernels.astype(x, dtype)
    return x.astype(dtype) if found is NotImplemented else found


def widened(x: Any) -> Any:
    return cast(x, working_dtype(x.dtype))
