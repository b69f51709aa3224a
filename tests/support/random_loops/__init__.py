"""Small random programs with loops, and whether `jit` runs them as NumPy does.

scopes        the variables that a line may use, and what is known of them
grammar       the templates of expressions and simple statements
places        indices, slices and views that fit a variable
expressions   fills in the templates
statements    loops, branches and helpers
modules       a whole program, with its arguments
screening     keeps the programs whose outcome does not depend on rounding
outcomes      runs a program, and compares two runs
derivatives   other programs, for gradients and tangents
"""

from .outcomes import difference
from .screening import program

__all__ = ["difference", "program"]
