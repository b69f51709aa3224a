"""How a transform such as `grad` takes part in dispatch."""

from __future__ import annotations

import abc
import itertools
from collections.abc import Iterable
from typing import Any

from ._native import Op, ndarray, storage_of

_depths = itertools.count()


class Level(abc.ABC):
    """One running transform. It is handed every call on memory that it tracks."""

    def __init__(self) -> None:
        self.depth = next(_depths)

    @abc.abstractmethod
    def process(self, op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run a primitive, and follow its result."""


def innermost_level(arrays: Iterable[ndarray]) -> Level | None:
    storages = filter(None, map(storage_of, arrays))
    levels = [level for storage in storages for level in storage.tracks]
    return max(levels, key=lambda level: level.depth, default=None)
