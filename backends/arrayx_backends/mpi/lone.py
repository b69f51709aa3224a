"""What a rank does when no other is involved, which needs no MPI."""

from __future__ import annotations

import collections
from typing import Any

from numpy.typing import NDArray

from arrayx_signatures.core.communication import Group, Route, Wait

from .descriptions import describe, require_expected


def done() -> None:
    """Waits for a transfer that has already ended."""


class LoneGroup(Group):
    """A group of one. With a negative rank, it stands for a group that this process is not in."""

    def __init__(self, rank: int = 0, size: int = 1) -> None:
        super().__init__(rank, size)
        self._to_self: dict[tuple[int, bool], collections.deque[Any]] = {}

    def start(
        self, name: str, x: NDArray[Any], out: NDArray[Any], route: Route, blocking: bool
    ) -> Wait:
        if name not in ("send_vector", "receive_vector"):
            out[...] = x
            return done
        queue = self._to_self.setdefault((route.tag, route.is_derivative), collections.deque())
        if name == "send_vector":
            queue.append((describe(route, x.dtype), x.copy()))
            return done

        def wait() -> None:
            if not queue:
                raise RuntimeError(f"recv: rank {self.rank} has not sent itself {route.label}")
            description, values = queue.popleft()
            require_expected(description, route, out.dtype)
            out[...] = values

        return wait

    def split(self, color: int | None, key: int) -> Group:
        return LoneGroup(-1, 0) if color is None else LoneGroup()

    def free(self) -> None:
        self.rank = -1
