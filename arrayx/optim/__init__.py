"""Optimisers over pytrees, with the arguments and arithmetic of `torch.optim`."""

from .._public import publish
from ._clipping import clip_grad_norm, clip_grad_value
from ._methods import adagrad, adam, adamw, came, ftrl, rmsprop, sgd
from ._optimizer import Optimizer
from ._schedules import cosine_decay, exponential_decay, linear_decay, step_decay, warmup

__all__ = [
    "Optimizer",
    "adagrad",
    "adam",
    "adamw",
    "came",
    "clip_grad_norm",
    "clip_grad_value",
    "cosine_decay",
    "exponential_decay",
    "ftrl",
    "linear_decay",
    "rmsprop",
    "sgd",
    "step_decay",
    "warmup",
]
publish(globals())
