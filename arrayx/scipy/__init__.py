"""SciPy, with its own names, arguments and results, for tracked arrays too.

A transform sends SciPy's own calls here, so a program that imports SciPy needs no change. Import
this in its place for code that a transform cannot rewrite.
"""

from .._scipy.namespace import mirror as _mirror

__getattr__, __dir__ = _mirror(__name__)
