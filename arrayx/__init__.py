"""NumPy's interface, faster: `import arrayx as np`."""

# ruff: noqa: F401, I001 - these are the exports, and _blas must run before NumPy loads
from . import _blas

from arrayx_backends import cpu as _cpu
from arrayx_signatures.core import _native
from arrayx_signatures.core._native import flatiter, ndarray, ufunc
from arrayx_signatures.core.devices import (
    BackendUnavailableError,
    default_device,
    devices,
    synchronize,
)
from arrayx_signatures.core.fallback import FallbackWarning
from arrayx_signatures.table import ops

from . import _backends, _launcher, _mirror, _standard
from ._classes import c_, mgrid, ndenumerate, nditer, ogrid, r_, vectorize
from ._standard import __array_api_version__, __array_namespace_info__

__version__ = "0.1.0"

_launcher.report_early_failures()
_cpu.install()
_backends.register_built_in()
_native.set_array_namespace(_standard.array_namespace)
_mirror.install_finder()
_mirror.mirror(globals())
