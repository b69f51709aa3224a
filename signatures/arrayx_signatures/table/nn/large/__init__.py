"""Rows for large models. Importing this package declares them."""

from . import (  # noqa: F401
    attention,
    caches,
    corruption,
    deformable,
    experts,
    fused_layers,
    products,
    quantization,
    rotary,
)
