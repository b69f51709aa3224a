"""A record of which kernels ran, and what went through the host."""

from __future__ import annotations

import contextlib
import contextvars
from collections.abc import Iterator

Entries = set[tuple[str, str]]
"""Pairs of "kernel" or "host", and a name."""

entries: contextvars.ContextVar[Entries | None] = contextvars.ContextVar("journal", default=None)


def note(how: str, name: str) -> None:
    if (kept := entries.get()) is not None:
        kept.add((how, name))


@contextlib.contextmanager
def kept() -> Iterator[Entries]:
    found: Entries = set()
    token = entries.set(found)
    try:
        yield found
    finally:
        entries.reset(token)
