"""What the rows, the transforms and the transport share about communication between ranks.

Every transfer is a linear map from one vector on the host to another. Unlike other primitives it
goes through each running transform whether or not its operand is tracked, since the operands on
other ranks may be.
"""

from __future__ import annotations

import abc
import collections
import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ._native import Level, active_levels

Wait = Callable[[], None]


class Route(NamedTuple):
    """Where the elements of one transfer go. Lengths and counts are in elements."""

    group: Group
    label: str
    """The user's call, in words that all who take part agree on."""
    length: int
    """Of this rank's result."""
    counts: tuple[int, ...] = ()
    """Of each rank's part."""
    incoming: tuple[int, ...] = ()
    """What each rank sends here, if `counts` is what this one sends to each."""
    peer: int = 0
    """The root, or the other end of a message."""
    tag: int = 0
    is_derivative: bool = False
    transforms: str = ""
    """Those that the transfer has come through, in words."""

    def derived(self, kind: str, **changes: Any) -> Route:
        """The route of a tangent or a cotangent."""
        label = f"the {kind} of {self.label}"
        return self._replace(label=label, is_derivative=True, **changes)


class Group(abc.ABC):
    """Some ranks that communicate. `rank` is this one's place among the `size` of them."""

    def __init__(self, rank: int, size: int) -> None:
        self.rank, self.size = rank, size
        self._serials: collections.Counter[object] = collections.Counter()
        self._receives: dict[tuple[int, int], collections.deque[Handle]] = {}

    def __repr__(self) -> str:
        return f"<rank {self.rank} of a group of {self.size}>"

    def __dir__(self) -> list[str]:
        return ["free", "rank", "size"]  # the rest is not public

    def __contains__(self, rank: int) -> bool:
        return 0 <= rank < self.size

    @abc.abstractmethod
    def start(
        self, name: str, x: NDArray[Any], out: NDArray[Any], route: Route, blocking: bool
    ) -> Wait:
        """Begin the primitive `name`. `out` is filled once the returned function has been run."""

    @abc.abstractmethod
    def split(self, color: int | None, key: int) -> Group:
        """A group for each color, in order of `key`. With no color, one that cannot be used."""

    @abc.abstractmethod
    def free(self) -> None:
        """Give the group's resources back. Each of its ranks must call this."""

    def next_serial(self, stream: object) -> int:
        """Count the calls in a stream, so that a derivative can say which one it belongs to."""
        self._serials[stream] += 1
        return self._serials[stream]

    def unfinished_receives(self, source: int, tag: int) -> collections.deque[Handle]:
        """In the order in which they began."""
        return self._receives.setdefault((source, tag), collections.deque())


def _failed() -> None:
    raise RuntimeError("an earlier wait for this communication failed")


class Handle:
    """Communication that has begun."""

    def __init__(self, finish: Callable[[], Any]) -> None:
        self._finish: Callable[[], Any] | None = finish
        self._result: Any = None

    def wait(self) -> Any:
        """Wait for the end, and return the result. A second call returns the same object."""
        if self._finish is not None:
            finish, self._finish = self._finish, _failed
            self._result, self._finish = finish(), None
        return self._result


class hooks:
    """What the packages above this one supply when `arrayx.distributed` loads."""

    world: Callable[[], Group]
    follow: Callable[..., Any]
    """Runs a transfer through the transforms."""
    transforms: Callable[[Any], str]
    """Names those that now follow transfers of a dtype."""


awaited_in: list[int] = []
"""For each unfinished receive, the depths of the levels that it began in."""

_overlooked: contextvars.ContextVar[tuple[int, ...]] = contextvars.ContextVar("levels", default=())


def following_levels() -> list[Level]:
    """The running transforms that follow a transfer, innermost first."""
    overlooked = _overlooked.get()
    return [level for level in active_levels() if level.depth not in overlooked]


@contextlib.contextmanager
def overlooking(depth: int) -> Iterator[None]:
    """Keep transfers from the levels that are now running at `depth` or further in."""
    depths = (level.depth for level in active_levels() if level.depth >= depth)
    token = _overlooked.set((*_overlooked.get(), *depths))
    try:
        yield
    finally:
        _overlooked.reset(token)
