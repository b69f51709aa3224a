"""Special functions under SciPy's names, which take arrayx arrays and can be differentiated."""

import arrayx_signatures.table.special  # noqa: F401 - importing declares the rows
from arrayx_signatures.table import public_functions

from ._public import publish

__all__ = sorted(public_functions("special"))
globals().update(public_functions("special"))
publish(globals())
