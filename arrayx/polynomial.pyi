# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from numpy.polynomial import *
