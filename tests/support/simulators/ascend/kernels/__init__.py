"""What each operator checks and computes.

A kernel takes the operator's arguments, with tensors as NumPy views of device memory and scalars
as 0-d arrays. It checks shapes and dtypes, without reading any element, and returns a function
that the stream calls later. That returns a value for each output, or None to leave one as it is.
"""

from . import (  # noqa: F401
    activations,
    attention,
    conversion,
    draws,
    elementwise,
    indexing,
    layers,
    linalg,
    norms,
    optimisers,
    reductions,
    rotary,
    scalars,
    windows,
)
from .rules import KERNELS

__all__ = ["KERNELS"]
