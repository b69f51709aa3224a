# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from numpy.testing import *
from arrayx_grad.checking import check_grads as check_grads
