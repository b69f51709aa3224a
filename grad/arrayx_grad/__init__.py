"""Function transforms: differentiation in both directions, and batching."""

from . import rules  # noqa: F401 - importing declares them
from .batching import vmap
from .custom import custom_jvp, custom_vjp, stop_gradient
from .forward import jvp
from .jacobians import hessian, jacfwd, jacrev
from .nans import debug_nans
from .reverse import checkpoint, grad, value_and_grad, vjp

__all__ = [
    "checkpoint",
    "custom_jvp",
    "custom_vjp",
    "debug_nans",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "vmap",
]
