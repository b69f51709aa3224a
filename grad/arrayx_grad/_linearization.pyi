from collections.abc import Callable, Sequence
from typing import Any, final

from arrayx_signatures.core._native import ndarray

from ._tape import FinishedTape

@final
class PartialCall:
    @property
    def tree(self) -> Any: ...
    def __call__(self, tree: Any) -> Any: ...

@final
class Linearization:
    inputs: list[ndarray]
    outputs: list[ndarray]
    input_structure: Any
    output_structure: Any
    value: Any
    aux: Any
    tape: FinishedTape
    def __init__(
        self,
        fun: Callable[[Any], Any],
        tree: Any,
        transform: str,
        has_aux: bool = False,
        allow_int: bool = False,
        others: Sequence[Any] = (),
        memory_limit: int | None = None,
        by_rows: bool = False,
    ) -> None: ...
    def pull(self, cotangents: Sequence[Any], consume: bool = False) -> list[ndarray]: ...

@final
class Gradient:
    def __init__(
        self,
        fun: Callable[..., Any],
        argnums: int | Sequence[int],
        has_aux: bool,
        holomorphic: bool,
        allow_int: bool,
        memory_limit: int | None,
        gives_value: bool,
    ) -> None: ...
    def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

def partial_call(
    fun: Callable[..., Any],
    argnums: int | Sequence[int],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    transform: str,
) -> PartialCall: ...
def check_complex_use(
    inputs: list[ndarray], outputs: list[ndarray], holomorphic: bool, transform: str
) -> None: ...
