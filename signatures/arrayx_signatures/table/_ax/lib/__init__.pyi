# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from . import stride_tricks as stride_tricks
