"""`scipy.special`, for tracked arrays too."""

from .._scipy.namespace import mirror as _mirror

__getattr__, __dir__ = _mirror(__name__)
