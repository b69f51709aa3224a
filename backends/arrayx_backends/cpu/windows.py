"""The shortcuts for convolution and pooling, which are installed when `arrayx.nn` loads."""

from arrayx_signatures.core.windows import PRIMITIVES
from arrayx_signatures.table import ops

from . import _kernels


def install() -> None:
    for name in PRIMITIVES:
        ops[name].set_shortcut(getattr(_kernels, name.removeprefix("nn.")))
