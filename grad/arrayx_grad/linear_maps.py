"""A function as a linear map, and a pytree as a vector."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from arrayx_signatures.core import trees
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from ._linearization import Linearization
from .custom_calls import transposed, zero_filled
from .transformed import entry_point
from .values import matching, released, require_callable


@entry_point
def linearize(fun: Callable[..., Any], *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """Run `fun`, and return its output, a function that pushes tangents forward, and any aux.

    That function gives what `jvp` would, and may be called often. `fun` does not run again.
    """
    require_callable(fun, "linearize")
    run = Linearization(lambda args: routed(fun)(*args), primals, "linearize", has_aux)
    push, _ = transposed(lambda cotangents: (run.pull(cotangents), None), run.outputs)

    def pushforward(*tangents: Any) -> Any:
        """The tangent of the output, given one for each argument."""
        leaves = matching(tangents, run.input_structure, run.inputs, "linearize", "tangent")
        return run.output_structure.unflatten(map(released, zero_filled(push(leaves), run.outputs)))

    return (run.value, pushforward, run.aux) if has_aux else (run.value, pushforward)


def ravel(pytree: Any) -> tuple[Any, Callable[[Any], Any]]:
    """All the leaves in one vector, and the function that makes such a tree from such a vector.

    If the leaves' dtypes differ, that function gives each its own back.
    """
    leaves, structure = trees.flatten(pytree)
    arrays = [ax.asarray(leaf) for leaf in leaves]
    shapes, dtypes = [x.shape for x in arrays], [x.dtype for x in arrays]
    ends = [0, *itertools.accumulate(x.size for x in arrays)]

    def unravel(vector: Any) -> Any:
        vector = ax.asarray(vector)
        if vector.shape != (ends[-1],):
            raise ValueError(f"the tree needs a vector of shape ({ends[-1]},), not {vector.shape}")
        parts = [vector[start:end] for start, end in itertools.pairwise(ends)]
        if len(set(dtypes)) > 1:
            pairs = zip(parts, dtypes, strict=True)
            parts = [(x if to.kind == "c" else x.real).astype(to) for x, to in pairs]
        return structure.unflatten(x.copy()[()] for x in map(ax.reshape, parts, shapes))

    return ax.concatenate([x.ravel() for x in arrays]) if arrays else ax.zeros(0), unravel
