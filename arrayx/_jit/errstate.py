"""NumPy's `errstate`, read quickly."""

from __future__ import annotations

import numpy

from arrayx_signatures.core.internals import ERROR_STATE

_latest: tuple[object, frozenset[str] | None] = None, None


def error_modes() -> frozenset[str] | None:
    """The errors that give a warning, such as "over". None if any does more than that."""
    global _latest
    latest, state = _latest, ERROR_STATE and ERROR_STATE.get()
    if state is None or state is not latest[0]:
        settings = numpy.geterr()
        warned = frozenset(name for name, action in settings.items() if action == "warn")
        is_quiet = {"ignore", "warn"}.issuperset(settings.values())
        latest = _latest = state, warned if is_quiet else None
    return latest[1]
