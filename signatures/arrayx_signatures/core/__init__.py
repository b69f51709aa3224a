"""The array type, its memory, devices and routing: everything that the other packages share.

The compiled `_native` is the lowest layer. It reaches the layers above it only through `hooks`.
"""

from .. import lazy
from . import exchange, inspection, journal, options, placing
from ._native import hooks
from .interop import foreign

hooks.exchange, hooks.foreign, hooks.inspection = exchange, foreign, inspection
hooks.journal, hooks.options, hooks.placing = journal, options, placing
hooks.duck_arrays = lazy.Module(f"{__name__}.interop.duck_arrays")
hooks.planning = lazy.Module(f"{__name__}.planning")
