"""The arguments of a transform that differentiates."""

from __future__ import annotations

import operator
import reprlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import (
    exported,
    is_arrayx,
    ndarray,
)
from arrayx_signatures.core.arguments import writing_back
from arrayx_signatures.core.devices import CPU, current_device
from arrayx_signatures.core.placing import is_field

from ._tape import is_inexact
from .values import as_array

ArgNums = int | Sequence[int]


def differentiable_leaves(
    tree: Any, transform: str, allow_int: bool = False, others: Sequence[Any] = ()
) -> tuple[list[ndarray], Any, AbstractContextManager[Any]]:
    """The arrays, their structure, and a context in which to run the function."""
    leaves, structure = trees.flatten(tree)
    beside = [value for value in (*leaves, *others) if is_arrayx(value)]
    if current_device() != CPU and all(x.device != CPU or is_field(x) for x in beside):
        # What is computed from a field goes to the default device, so it must start there.
        leaves = [exported(leaf, transform) if is_field(leaf) else leaf for leaf in leaves]
    arrays = [as_array(leaf, transform, beside=beside) for leaf in leaves]
    for array in arrays:
        if not (allow_int or is_inexact(array.dtype)):
            raise TypeError(
                f"{transform} needs floating-point or complex arguments, "
                f"but got dtype {array.dtype}; "
                "write 1.0 for 1, or use astype"
            )
    return arrays, structure, writing_back(leaves, arrays)


def require_argnums(argnums: Any, transform: str) -> None:
    try:
        for number in argnums if isinstance(argnums, Sequence) else [argnums]:
            operator.index(number)
    except TypeError:
        raise TypeError(
            f"{transform}: argnums must be an integer or a sequence of them, not "
            f"{reprlib.repr(argnums)}; the arguments go in a second call, as in {transform}(f)(x)"
        ) from None
