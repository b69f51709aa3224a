# Written by tools/generate.py from the table of operations.
# ruff: noqa
# fmt: off

from arrayx_signatures.table.nn.activations import relu as relu
