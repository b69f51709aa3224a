from collections.abc import Callable, Iterable
from threading import RLock
from typing import Any, final

import numpy

from arrayx_signatures.core._native import Claim, Op, Recorder

from .instructions import Program

class Declined(Exception): ...

@final
class Trace:
    mode: str
    device: str
    observer: Callable[[Program, str], None] | None
    lock: RLock
    claims: list[Claim]
    def __init__(
        self, mode: str, observer: Callable[[Program, str], None] | None = None
    ) -> None: ...
    def take(self) -> tuple[list[Claim], list[tuple[Any, ...]], bytearray, list[numpy.generic]]: ...
    def flush(self, reason: str) -> None: ...

class InstructionRecorder(Recorder):
    trace: Trace
    def choose(self, condition: Any, x: Any, y: Any) -> Any: ...
    def reduce(
        self,
        op: Op[..., Any],
        a: Any,
        *,
        keepdims: bool,
        axes: tuple[int, ...] = (),
        axis: int | None = None,
    ) -> Any: ...

def device_of(operands: Iterable[Any], name: str, dtype: numpy.dtype[Any]) -> str: ...
