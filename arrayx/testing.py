"""Everything in `numpy.testing`, and `check_grads`."""

from arrayx_grad.checking import check_grads  # noqa: F401

from . import _mirror

_mirror.mirror(globals(), own=["check_grads"])
