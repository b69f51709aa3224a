"""Operations for neural networks, with the names and arguments of `torch.nn.functional`."""

import arrayx_signatures.table.nn  # noqa: F401 - importing declares the rows
from arrayx_backends.cpu import attention as _attention
from arrayx_backends.cpu import windows as _windows
from arrayx_signatures.table import public_functions

from ._public import publish

_attention.install()
_windows.install()

__all__ = sorted(public_functions("nn"))
globals().update(public_functions("nn"))
publish(globals())
