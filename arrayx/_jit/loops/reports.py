"""Which loops were compiled, and what kept the others in Python."""

from __future__ import annotations

import contextlib
import linecache
import os
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from arrayx_signatures import lazy
from arrayx_signatures.core.rewriting.callees import is_followed
from arrayx_signatures.core.rewriting.source import original, tree_of

from . import _runtime as runtime
from ._runtime import counts as counts

_regions = lazy.Module(f"{__package__}.regions")
_MOST_REGIONS = 8
_MOST_DEPARTURES = 2
_WIDTH = 100


@contextlib.contextmanager
def watched() -> Iterator[dict[Any, Any]]:
    """The regions that run, or are refused, during a `with` block."""
    regions: dict[Any, Any] = {}
    runtime.watchers.append(regions)
    runtime.switch_all_on()
    try:
        yield regions
    finally:
        runtime.watchers[:] = [other for other in runtime.watchers if other is not regions]


@contextlib.contextmanager
def hurried() -> Iterator[None]:
    """Have this thread compile each region when it first meets it."""
    runtime.hurried.append(threading.get_ident())
    try:
        yield
    finally:
        runtime.hurried.remove(threading.get_ident())


def _source(file: str, line: int) -> str:
    return f"{os.path.basename(file)}:{line}  {linecache.getline(file, line).strip()}"


def _at(line: Any) -> str:
    return _source(line.scope.code.co_filename, line.number)


def _account(region: Any, earlier: Any) -> Iterator[str]:
    yield f"{'in Python' if region.is_refused else 'compiled '}  {_source(*region.where)}"
    if region.is_refused:
        reason, line = region.refusal
        yield f"    {reason}"
        if line is not None and (line.scope.code.co_filename, line.number) != region.where:
            yield f"      {_at(line)}"
        return
    for (lesson, line), count in (region.departures - earlier).most_common(_MOST_DEPARTURES):
        times = "once" if count == 1 else f"{count:,} times"
        yield f"    left for Python {times}: {_regions.why(lesson)}"
        yield f"      {_at(line)}"


def about_source(function: Any) -> list[str]:
    """A function with none has no hooks, and so no regions to report on."""
    if not is_followed(function) or tree_of(original(function.__code__), function.__globals__):
        return []
    return [f"in Python  {function.__qualname__}", "    its source cannot be found"]


def describe(regions: Mapping[Any, Any]) -> list[str]:
    """At most a screenful."""
    shown = [x for x in regions if x.kind != "tail" or not x.is_refused]
    shown.sort(key=lambda region: (region.kind in ("call", "tail"), -region.seconds))
    lines = [
        line
        for x in sorted(shown[:_MOST_REGIONS], key=lambda x: x.where)
        for line in _account(x, regions[x])
    ]
    if rest := shown[_MOST_REGIONS:]:
        lines.append(f"and {len(rest)} more, of which {sum(x.is_refused for x in rest)} in Python")
    return [line if len(line) <= _WIDTH - 2 else f"{line[: _WIDTH - 5]}..." for line in lines]
