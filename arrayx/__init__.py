"""NumPy's interface, faster: `import arrayx as np`.

Besides NumPy's names it has:

transforms   grad, value_and_grad, vjp, jvp, jacrev, jacfwd, hessian, vmap, jit, explain,
             checkpoint, custom_vjp, custom_jvp, custom_root, linearize, stop_gradient, debug_nans
control flow scan, fori_loop, while_loop, cond
devices      devices, default_device, synchronize, memory_stats, empty_cache
programs     install, add_route, profile
modules      nn, optim, tree, scipy, special, distributed, mindspore, array_api, backend
"""

# ruff: noqa: F401, I001 - these are the exports, and _blas must run before NumPy loads
from . import _blas

from arrayx_signatures.core._native import flatiter, ndarray, ufunc
from arrayx_signatures.core.devices import (
    BackendUnavailableError,
    default_device,
    devices,
    empty_cache,
    memory_stats,
    synchronize,
)
from arrayx_signatures.core.fallback import FallbackWarning

from . import _bootstrap
from ._namespaces import mirror as _mirror
from ._namespaces.classes import c_, mgrid, ndenumerate, nditer, ogrid, r_, vectorize
from ._ops import ops
from ._standard import __array_api_version__, __array_namespace_info__

__version__ = "0.1.0"

_bootstrap.start()
_mirror.mirror(
    globals(),
    own="""BackendUnavailableError FallbackWarning default_device devices empty_cache memory_stats
    ops synchronize""".split(),
)
