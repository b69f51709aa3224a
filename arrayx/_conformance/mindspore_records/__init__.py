"""Records for the rows of `arrayx.mindspore`, in the form that `records` describes.

Each module has `RECORDS`, whose calls are also differentiated, and may have `VALUE_RECORDS`,
whose calls are not. A key is the names of the operators that share the calls.
"""

import pkgutil

from arrayx_signatures import lazy

_MODULES = [lazy.load(f"{__name__}.{x.name}") for x in pkgutil.iter_modules(__path__)]


def _by_row(kind: str) -> dict[str, str]:
    return {
        f"mindspore.{name}": record
        for module in _MODULES
        for names, record in getattr(module, kind, {}).items()
        for name in names.split()
    }


MINDSPORE_RECORDS, MINDSPORE_VALUE_RECORDS = _by_row("RECORDS"), _by_row("VALUE_RECORDS")
