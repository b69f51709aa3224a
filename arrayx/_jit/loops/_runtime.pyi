from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Final, NoReturn, TypeVar, final

import numpy

_T = TypeVar("_T")

MISSING: Final[object]
COMPUTED: Final[object]
KINDS: Final[tuple[type, ...]]

# The first words.
GROW: Final[int]
CALL: Final[int]
POLL: Final[int]
LIST_ITEM: Final[int]
LIST_LENGTH: Final[int]
LIST_STORE: Final[int]
THREADS: Final[int]
ADOPT: Final[int]
SCRATCH: Final[int]
SHOULD_YIELD: Final[int]
EXTEND: Final[int]
TAPE_TOP: Final[int]
TAPE_END: Final[int]
PORT: Final[int]
FIRST_FREE_WORD: Final[int]

# Those of a backward kernel.
ADJOINTS: Final[int]
PORTS: Final[int]
CHUNK: Final[int]
WAY: Final[int]
FIRST_SAVED: Final[int]

# What a call gives.
ACCEPTED: Final[int]
FAILED: Final[int]

# How a run ends.
STALLED: Final[int]
NEXT: Final[int]
DONE: Final[int]
BROKE: Final[int]
RETURNED: Final[int]
RAISED: Final[int]
OUT_OF_TAPE: Final[int]

counts: Counter[str]
watchers: list[dict[Any, Any]]
hurried: list[int]

def read_cell(cell: Any, key: Any) -> Any: ...
def write_cell(cell: Any, key: Any, value: Any) -> None: ...
def read_item(mapping: dict[Any, Any], key: Any) -> Any: ...
def read_attribute(owner: Any, name: str) -> Any: ...
def read_getter(owner: Any, name: str) -> Any: ...
def is_settable(owner: Any, name: str) -> bool: ...
def plain_number(value: Any, /) -> Any: ...
def usable_layout(value: Any, /) -> Any: ...
def may_be_written(array: numpy.ndarray[Any, Any], /) -> bool: ...
def share_attributes(one: Any, other: Any) -> bool: ...
def shares_memory(result: Any, given: list[Any]) -> bool: ...
def raise_as_it_is(error: BaseException, /) -> NoReturn: ...
def owe(seconds: float, /) -> float: ...
def charge_latest_loop(seconds: float, /) -> None: ...
def switch_all_on() -> None: ...
def alone(work: Callable[[], _T]) -> _T: ...

class Form: ...

@final
class Same(Form):
    def __init__(self, expected: Any, may_be_equal: bool = False) -> None: ...

@final
class Alias(Form):
    def __init__(self, holder: int) -> None: ...

@final
class Instance(Form):
    def __init__(self, kind: type, items: tuple[tuple[int, Form], ...] | None = None) -> None: ...

@final
class NumberForm(Form):
    takes_derivative: bool
    needs_derivative: bool
    def __init__(self, kinds: Iterable[type], storage: str, word: int) -> None: ...

@final
class ArrayForm(Form):
    def __init__(
        self,
        kind: type | None,
        dtype: numpy.dtype[Any],
        shape: tuple[int | None, ...],
        strides: tuple[int | None, ...] | None,
        word: int,
    ) -> None: ...

class Box:
    def __init__(self, value: Any) -> None: ...

@final
class HeldBox(Box):
    def __init__(self, holder: int) -> None: ...

@final
class NumberBox(Box):
    def __init__(self, storage: str, tag: int, real: int, imag: int = -1) -> None: ...

@final
class ArrayBox(Box):
    def __init__(
        self,
        dtype: numpy.dtype[Any],
        places: tuple[int, ...],
        is_borrowed: bool,
        is_read_only: bool,
    ) -> None: ...

@final
class CallBox(Box):
    def __init__(self, function: Callable[..., Any], items: tuple[Box, ...]) -> None: ...

@final
class MixedBox(Box):
    def __init__(self, tag: int, options: tuple[Box, ...]) -> None: ...

class Handover:
    def __init__(self, boxes: tuple[Box, ...], constants: bytes) -> None: ...

@final
class Request:
    derived: Any
    def __init__(
        self,
        handover: Handover,
        caller: Callable[..., Any] | None,
        keywords: tuple[str, ...],
        holder: int,
        form: Form,
        must_be_new: bool,
    ) -> None: ...

@final
class Input:
    def __init__(
        self, read: Callable[[Any, Any], Any], source: int, key: Any, holder: int, form: Form
    ) -> None: ...

@final
class Exit:
    def __init__(
        self,
        outcome: int,
        handover: Handover,
        writes: tuple[Any, ...],
        resume: Any,
        check: Any,
        derived: Any,
        flags: Any,
        way: int,
    ) -> None: ...

class Derivation:
    is_reverse: bool
    is_careful: bool
    carriers: frozenset[int]
    changed: frozenset[int]
    buffers: frozenset[int]
    arrays: tuple[int, ...]
    tracked: tuple[int, ...]
    shadowed: tuple[int, ...]
    overlaps: tuple[tuple[int, int], ...]
    saved: tuple[int, ...]
    rewound: tuple[bool, ...]
    first_word: int
    holders: int
    def obstacle(self, level: Any, objects: list[Any]) -> str | None: ...

class Variant:
    derivation: Derivation | None
    sizes: tuple[int, int, int]
    inputs: tuple[Input, ...]
    requests: tuple[Request, ...]
    exits: tuple[Exit, ...]
    arrays: tuple[int, ...]
    written: tuple[int, ...]
    apart: tuple[tuple[int, int], ...]
    address: int
    presets: dict[int, int]

class Runner:
    variants: list[Any]
    is_refused: bool
    is_outdated: bool
    entries: int
    exits: int
    turns: int
    seconds: float
    next_review: float
    pace: float
    least_stake: float

@final
class Steps:
    def __init__(self, function: Any, position: int, *items: Any) -> None: ...
    def __iter__(self) -> Iterator[Any]: ...

class Hook: ...
