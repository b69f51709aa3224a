# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.shaping import as_strided as as_strided
from arrayx_signatures.table.shaping import sliding_window_view as sliding_window_view
