"""Function transforms: differentiation in both directions, and batching."""

from . import rules  # noqa: F401 - importing declares them
from .batching import vmap
from .control_flow import cond, fori_loop, scan, while_loop
from .custom import custom_jvp, custom_vjp, stop_gradient
from .forward import jvp
from .implicit import custom_root
from .jacobians import hessian, jacfwd, jacrev
from .linear_maps import linearize
from .nans import debug_nans
from .reverse import checkpoint, grad, value_and_grad, vjp

__all__ = [
    "checkpoint",
    "cond",
    "custom_jvp",
    "custom_root",
    "custom_vjp",
    "debug_nans",
    "fori_loop",
    "grad",
    "hessian",
    "jacfwd",
    "jacrev",
    "jvp",
    "linearize",
    "scan",
    "stop_gradient",
    "value_and_grad",
    "vjp",
    "vmap",
    "while_loop",
]
