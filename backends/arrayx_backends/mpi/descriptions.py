"""A transfer in words, which ranks compare to find that they disagree."""

from __future__ import annotations

import zlib
from typing import Any

import numpy
from numpy.typing import NDArray

from arrayx_signatures.core.communication import Route

WIDTH = 256


def describe(route: Route, dtype: numpy.dtype[Any], note: str = "") -> NDArray[numpy.uint8]:
    """A text of fixed length. One that is cut short ends in a checksum of the whole."""
    words = [route.label, dtype.name * (not route.label.endswith("barrier")), note]
    words.append(route.transforms and f"in {route.transforms}")
    return encoded(", ".join(filter(None, words)))


def encoded(text: str) -> NDArray[numpy.uint8]:
    data = text.encode()
    if len(data) > WIDTH:
        data = b"%s... %08x" % (data[: WIDTH - 12], zlib.crc32(data))
    return numpy.frombuffer(data.ljust(WIDTH), numpy.uint8)


def decoded(description: NDArray[numpy.uint8]) -> str:
    return description.tobytes().decode(errors="replace").rstrip()


def require_expected(sent: NDArray[numpy.uint8], route: Route, dtype: numpy.dtype[Any]) -> None:
    expected = describe(route, dtype)
    if sent.tobytes() != expected.tobytes():
        raise ValueError(
            f"recv: rank {route.peer} sent {decoded(sent)}; "
            f"but rank {route.group.rank} expected {decoded(expected)}"
        )
