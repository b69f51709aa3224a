"""Everything in `numpy.testing`, and `check_grads`."""

from arrayx_grad.checking import check_grads  # noqa: F401

from ._namespaces import mirror as _mirror

_mirror.mirror(globals(), own=["check_grads"])
