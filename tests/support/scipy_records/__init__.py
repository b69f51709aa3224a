"""One record for each twin of SciPy's: calls that cover its options. The modules mirror SciPy's."""

import importlib
import pkgutil

from ._declaring import RECORDS

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")

__all__ = ["RECORDS"]
