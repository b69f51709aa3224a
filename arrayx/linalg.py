"""Linear algebra, as in `numpy.linalg`."""

from . import _mirror

_mirror.mirror(globals())
