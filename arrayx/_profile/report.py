"""Lays a profile out on one screen."""

from __future__ import annotations

import linecache
import os
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from arrayx_signatures.core.journal import Entries
from arrayx_signatures.core.scope import is_opaque

from .lines import Line

_WIDTH = 100
_MOST_LINES = 10
_MOST_NAMES = 12


class Report:
    """What `profile` found. `str` gives its text once the block has ended."""

    _text = "arrayx profile: still running"

    def __repr__(self) -> str:
        return self._text

    def _write(
        self,
        seconds: float,
        lines: Mapping[Line, float],
        entries: Entries,
        packages: Sequence[str],
        loops: Sequence[str],
    ) -> None:
        sections = [
            [f"arrayx profile: {_duration(seconds)}"],
            ["Time by line", *_lines(lines, seconds)],
            ["Hot loops and functions", *[f"  {line}" for line in loops]],
            ["Ran in NumPy's own function (calls)", *_calls(entries, "numpy")],
            ["Went through the host from a device (trips)", *_calls(entries, "host", "copied")],
            ["Packages that use plain NumPy", *_packages(packages)],
        ]
        shown = [sections[0], *(section for section in sections[1:] if section[1:])]
        self._text = "\n\n".join("\n".join(section) for section in shown)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _lines(lines: Mapping[Line, float], total: float) -> Iterator[str]:
    ranked = sorted(lines, key=lines.__getitem__, reverse=True)
    rows = [
        (lines[line], _place(line), linecache.getline(*line).strip())
        for line in ranked[:_MOST_LINES]
    ]
    if rest := ranked[_MOST_LINES:]:
        rows.append((sum(lines[line] for line in rest), f"{len(rest)} more", ""))
    width = max((len(place) for _, place, _ in rows), default=0)
    for seconds, place, source in rows:
        row = f"  {_duration(seconds):>8} {seconds / total:4.0%}  {place:{width}}  {source}"
        yield row.rstrip() if len(row) <= _WIDTH else f"{row[: _WIDTH - 3]}..."
    if not rows:
        yield "  No sample was taken in your code."


def _place(line: Line) -> str:
    """The file with as much of its folder as tells it from others, and the line's number."""
    folder, name = os.path.split(line.file)
    if folder and not os.path.exists(name):
        name = os.path.join(os.path.basename(folder), name)
    return f"{name}:{line.number}"


def _calls(entries: Entries, *ways: str) -> list[str]:
    counts: dict[str, int] = {}
    for (how, name), count in entries.items():
        if how in ways:
            counts[name] = counts.get(name, 0) + count
    ranked = sorted(counts, key=lambda name: (-counts[name], name))
    return _listed([f"{name} {counts[name]:,}" for name in ranked])


def _packages(packages: Sequence[str]) -> Iterator[str]:
    if free := [name for name in packages if not is_opaque(name)]:
        yield from _listed(free)
        name = free[0] if len(free) == 1 else "PACKAGE"
        yield f'  To give one arrayx: arrayx run --include {name}, or arrayx.install("{name}")'
    if tied := [name for name in packages if is_opaque(name)]:
        yield f"  {', '.join(tied)} (cannot be redirected)"


def _listed(items: list[str]) -> list[str]:
    if len(items) > _MOST_NAMES:
        items = [*items[:_MOST_NAMES], f"and {len(items) - _MOST_NAMES} more"]
    text = ", ".join(item.replace(" ", "\N{NO-BREAK SPACE}") for item in items)
    rows = textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="  ")
    return [row.replace("\N{NO-BREAK SPACE}", " ") for row in rows]
