"""A record of which kernels ran, what NumPy computed, and what went through the host."""

from __future__ import annotations

import contextlib
import contextvars
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ._native import Op, count_journals

Entries = Counter[tuple[str, str]]
"""How often each name ran in each way:

kernel   a device's kernel
host     through the host, for want of a kernel
copied   through the host by design, as `save` does, or for a rare argument
numpy    on the CPU, where no shortcut took the call
"""

entries: contextvars.ContextVar[Entries | None] = contextvars.ContextVar("journal", default=None)


def note(how: str, name: str) -> None:
    if (kept := entries.get()) is not None:
        kept[how, name] += 1


def note_numpy_call(operation: Any) -> None:
    """`operation` is an op, a name, or one of NumPy's ufuncs or their methods."""
    if isinstance(operation, Op):
        name = operation.row.name
    elif hasattr(operation, "__self__"):
        name = f"{operation.__self__.__name__}.{operation.__name__}"
    else:
        name = getattr(operation, "__name__", operation)
    note("numpy", name)


def let_threads_switch() -> None:
    """Entering any Python function does that."""


@contextlib.contextmanager
def kept() -> Iterator[Entries]:
    """Keep a journal of this context. One that is already being kept gains its entries."""
    found: Entries = Counter()
    token = entries.set(found)
    count_journals(1)
    try:
        yield found
    finally:
        count_journals(-1)
        entries.reset(token)
        if (outer := entries.get()) is not None:
            outer.update(found)
