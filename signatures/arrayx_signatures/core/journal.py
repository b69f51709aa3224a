"""A record of which kernels ran, and what went through the host."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator

Entries = set[tuple[str, str]]
"""Pairs of "kernel" or "host", and a name."""

_entries: contextvars.ContextVar[Entries | None] = contextvars.ContextVar("journal", default=None)


def note(how: str, name: str) -> None:
    if (entries := _entries.get()) is not None:
        entries.add((how, name))


@contextlib.contextmanager
def kept() -> Iterator[Entries]:
    entries: Entries = set()
    token = _entries.set(entries)
    try:
        yield entries
    finally:
        _entries.reset(token)
