"""Twins of `scipy.sparse`.

SciPy works out every pattern. To find where an operation puts each value, it is run on a matrix
of entry numbers, and the tracked values are then gathered. So no zero is ever pruned.

stand_ins    the classes of tracked matrices
numbering    running SciPy on entry numbers, and summing duplicates
methods      conversion and indexing
writes       assignment
arithmetic   operators
reductions   sums, means and bounds
builders     constructors, and the functions that make a matrix from others
"""

from . import arithmetic, builders, methods, reductions, writes  # noqa: F401 - for their twins
