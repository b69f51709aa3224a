"""Operations for neural networks, with the names and arguments of `torch.nn.functional`."""

import arrayx_signatures.table.nn  # noqa: F401 - importing declares the rows
from arrayx_signatures.table import public_functions

from ._public import publish

__all__ = sorted(public_functions("nn"))
globals().update(public_functions("nn"))
publish(globals())
