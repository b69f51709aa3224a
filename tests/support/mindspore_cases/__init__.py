"""Calls of MindSpore's operators, a module for each family. `_declaring` says how to add some.

What MindSpore gives for them is in tests/mindspore/stored, which `mindspore_oracle` writes.
"""

import importlib
import pkgutil

from ._declaring import CASES, JUDGED, REFUSED, Case

__all__ = ["CASES", "JUDGED", "REFUSED", "Case"]

for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
