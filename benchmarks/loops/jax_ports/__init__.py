"""The loop workloads as an expert writes them for JAX: `lax` loops inside one `jax.jit`."""

import functools
from typing import Any

import jax


def jit(*static: str) -> Any:
    """`jax.jit`, given the names of the arguments that are sizes or constants."""
    return functools.partial(jax.jit, static_argnames=static)


def recomputed(step: Any) -> Any:
    """A loop's body whose gradient is faster if it saves only its state."""
    return jax.checkpoint(step, prevent_cse=False)
