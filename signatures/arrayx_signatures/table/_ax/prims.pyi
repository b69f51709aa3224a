# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.primitives import argmax as argmax
from arrayx_signatures.table.primitives import argmin as argmin
from arrayx_signatures.table.primitives import argpartition as argpartition
from arrayx_signatures.table.primitives import argsort as argsort
from arrayx_signatures.table.primitives import correlate as correlate
from arrayx_signatures.table.primitives import round as round
from arrayx_signatures.table.primitives import where as where
