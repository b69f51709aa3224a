from collections.abc import Callable
from typing import Any, Self, final

import numpy

from arrayx_signatures.core._native import UfuncShortcut

FEW_HALVES: int
TRANSCENDENTAL_COST: int

@final
class Elementwise(UfuncShortcut):
    def __new__(cls, function: numpy.ufunc, cost: int = 1) -> Self: ...

@final
class Special(UfuncShortcut):
    def __new__(cls, loops: Elementwise, reports_errors: Callable[[], bool]) -> Self: ...

@final
class Matmul(UfuncShortcut):
    def __init__(
        self, batched: Callable[[Any, Any], Any], of_halves: Callable[[Any, Any, Any], Any]
    ) -> None: ...

@final
class Assignment(UfuncShortcut): ...

def run_parts(function: Callable[[int], object], parts: int) -> None: ...
def run_machine_code(
    address: int,
    sizes: bytes,
    operands: list[tuple[Any, int]],
    scalars: list[Any],
    tasks: int,
    scratch_bytes: int,
) -> None: ...
def run_pipeline(
    stages: bytes,
    bindings: bytes,
    arguments: bytes,
    tiles: int,
    tiles_per_task: int,
    scratch_bytes: int,
    operands: list[tuple[Any, int]],
    scalars: list[Any],
) -> None: ...
def address_of_product() -> int: ...
def address_of_pool() -> int: ...
def thread_count() -> int: ...
def set_thread_count(threads: int) -> None: ...
def forget_workers() -> None: ...

# Every other function is a shortcut: NumPy operands in, a result or NotImplemented out.
def __getattr__(name: str) -> Callable[..., Any]: ...
