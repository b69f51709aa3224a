"""Loading on first use, which keeps `import arrayx` about as quick as `import numpy`."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Mapping
from typing import Any, TypeVar

T = TypeVar("T")


def load(path: str) -> Any:
    """The module "a.b", or the attribute "a.b:c"."""
    module, _, attribute = path.partition(":")
    loaded = importlib.import_module(module)
    return getattr(loaded, attribute) if attribute else loaded


class Module:
    """Stands for a module, which is imported when one of its attributes is first read."""

    def __init__(self, path: str) -> None:
        self.__load = functools.cache(lambda: load(path))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # `inspect` and `copy` probe for these
            raise AttributeError(name)
        return getattr(self.__load(), name)


class Registry(dict[str, T]):
    """Entries by dotted name, some of which are added by a module that has yet to be imported."""

    def __init__(self, sources: Mapping[str, str] | None = None) -> None:
        self.sources = dict(sources or {})
        """The module for one name, for a prefix such as "special.", or under "" for the rest."""

    def load_source(self, name: str) -> None:
        keys = name, name.partition(".")[0] + ".", ""
        if source := next(filter(None, map(self.sources.get, keys)), None):
            load(source)

    def load_all(self) -> None:
        for source in self.sources.values():
            load(source)

    def __missing__(self, name: str) -> T:
        if isinstance(name, str):
            self.load_source(name)
        if name not in self:
            raise KeyError(name)
        return self[name]
