"""Short float programs with loops, and whether `jit` leaves their derivatives as they are.

Here a branch may depend on any float, and values must stay small, so the grammar is its own.

grammar     the templates
drafts      fills them in, up to a whole program
screening   keeps the programs whose derivatives do not depend on rounding
checks      compares compiled derivatives with eager ones
"""

from .checks import difference
from .screening import program

__all__ = ["difference", "program"]
