"""What a transform returns."""

from __future__ import annotations

import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from arrayx_signatures.core.rewriting._detours import WithoutOwnFrames, hide_own_frames

P = ParamSpec("P")
R = TypeVar("R")


class Transformed:
    """A function with the name and help of the original. Unlike a closure, it can be pickled."""

    # Python finds `__call__` in its slot, so a call costs no frame of ours.
    __slots__ = ("__call__", "__dict__", "__weakref__")
    __call__: Callable[..., Any]
    __qualname__: str

    def __init__(
        self,
        call: Callable[..., Any],
        transform: Callable[..., Any],
        fun: Callable[..., Any],
        *options: Any,
        memory_limit: float | None = None,
    ) -> None:
        """`call` does the work, and `transform(fun, *options)` makes the same function again."""
        functools.update_wrapper(self, fun, updated=())
        vars(self).setdefault("__name__", transform.__name__)
        vars(self).setdefault("__qualname__", transform.__name__)
        self.__call__, self._recipe = WithoutOwnFrames(call), (transform, (fun, *options))
        self._memory_limit = memory_limit

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    @property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self._recipe[1][0])

    def __reduce__(self) -> Any:
        transform, arguments = self._recipe
        if self._memory_limit is not None:
            transform = functools.partial(transform, memory_limit=self._memory_limit)
        return name_to_store(self) or (transform, arguments)

    def __copy__(self) -> Transformed:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Transformed:
        return self

    def __repr__(self) -> str:
        return f"<function {self.__qualname__}, under {self._recipe[0].__name__}>"


def entry_point(transform: Callable[P, R]) -> Callable[P, R]:
    """For a transform that runs the function at once: its errors show none of arrayx's frames."""

    @functools.wraps(transform)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return transform(*args, **kwargs)
        except Exception as error:
            hide_own_frames(error)
            raise

    return call


def name_to_store(wrapper: Any) -> str | None:
    """The name by which pickle should store a decorated function, or None to store its parts.

    A script's names mean nothing to cloudpickle's other processes, so its functions go in parts.
    """
    found: Any = sys.modules.get(wrapper.__module__)
    name = getattr(wrapper, "__qualname__", "")
    for attribute in name.split("."):
        found = getattr(found, attribute, None)
    if found is not wrapper:
        return None
    if wrapper.__module__ != "__main__":
        return name
    if hasattr(wrapper.__wrapped__, "__dict__"):
        wrapper.__wrapped__.__qualname__ = f"{name}.__wrapped__"  # where pickle can now find it
    return None
