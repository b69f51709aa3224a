"""Rows of `arrayx.nn`. Importing this package declares them."""

from . import (  # noqa: F401
    activations,
    attention,
    ctc,
    dense,
    distances,
    dropouts,
    embeddings,
    large,
    margin_losses,
    norms,
    probability_losses,
    regression_losses,
    softmaxes,
    synchronized_norm,
)
