"""Rows of `arrayx.nn`. Importing this package declares them."""

from . import (  # noqa: F401
    activations,
    adaptive_pooling,
    attention,
    convolution,
    ctc,
    dense,
    distances,
    dropouts,
    embeddings,
    large,
    margin_losses,
    norms,
    pooling,
    probability_losses,
    rearranging,
    regression_losses,
    resizing,
    sampling,
    softmaxes,
    synchronized_norm,
)
