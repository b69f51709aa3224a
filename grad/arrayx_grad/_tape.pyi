from collections.abc import Callable, Iterable, Sequence
from typing import Any, final

import numpy

from arrayx_signatures.core._native import Level, Op, Tracer, ndarray
from arrayx_signatures.lazy import Registry

OUT: int
SHAPE: int
STRIDES: int
REST: int

@final
class Place: ...

@final
class Frame: ...

class Track(Tracer):
    frame: Frame
    spoiled: bool

@final
class Shadow:
    value: Any
    owned: bool
    def __init__(self, frame: Frame, value: Any = None) -> None: ...
    def read(self, place: Place | None) -> Any: ...
    def writable(self, place: Place | None) -> ndarray: ...

@final
class Formula:
    function: Callable[..., Any]
    needs: tuple[int | str, ...]
    def __init__(
        self, function: Callable[..., Any], needs: Iterable[int | str], widens: bool = False
    ) -> None: ...
    def apply(self, g: Any, needed: list[Any]) -> Any: ...
    def arguments(
        self, position: int, operands: Sequence[Any], out: Any, parameters: dict[str, Any] | None
    ) -> list[Any]: ...

@final
class Rule:
    pushes: tuple[Formula | None, ...]
    pulls: tuple[Formula | None, ...]
    def __init__(
        self,
        pushes: Iterable[Formula | None],
        pulls: Iterable[Formula | None],
        is_pointwise: bool = False,
    ) -> None: ...

@final
class Scattered:
    def __init__(self, indices: tuple[Any, ...], values: Any) -> None: ...

@final
class FinishedTape:
    @property
    def is_compact(self) -> bool: ...
    def pull(self, cotangents: Sequence[Any], consume: bool = False) -> list[Shadow | None]: ...

class Differentiation(Level):
    follow_argument: Callable[..., Track]
    def enter(self, array: ndarray) -> ndarray: ...

class Tape(Differentiation):
    anchor: ndarray | None
    watch: Callable[..., str] | None
    def record_custom(
        self,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        pull: Callable[..., Sequence[Any]],
        residuals: Sequence[Any] = ...,
    ) -> None: ...
    def limit_memory(self, limit: int, weight: int) -> None: ...
    def begin_checkpoint(self) -> int | None: ...
    def end_checkpoint(self, start: int) -> None: ...
    def finish(self, outputs: Sequence[Any], rows: int = 1) -> FinishedTape: ...

RULES: Registry[Rule]

def rule_for(op: Op[..., Any]) -> Rule: ...
def frame_of(array: ndarray) -> Frame: ...
def locate(frame: Frame, array: ndarray) -> Place | None: ...
def track_of(level: Level, value: Any) -> Any: ...
def plan_write(
    level: Level, target: ndarray, value: Any
) -> tuple[Any, Frame, Place | None] | None: ...
def is_inexact(dtype: numpy.dtype[Any]) -> bool: ...
def as_followed(result: Any) -> ndarray | None: ...
def fit_like(term: Any, like: ndarray) -> Any: ...
def takes_compiled_nodes(tape: Tape) -> bool: ...
def follow_compiled(tape: Tape, array: ndarray) -> None: ...
def record_compiled(
    tape: Tape,
    arrays: list[ndarray],
    created: list[ndarray],
    saved: list[Any],
    pull: Callable[[list[ndarray], tuple[Any, ...]], None],
) -> None: ...
