"""Moving bytes to a GPU, from it, and between two."""

from __future__ import annotations

import collections
from typing import Any

import cupy
import numpy
from numpy.typing import NDArray

from .streams import on_device

STAGED_BYTES = 1 << 26
"""The most pinned memory that one GPU's unfinished uploads hold."""

# By device: the event, size and pinned memory of each unfinished upload, and the sizes' sum.
_staged: dict[int, collections.deque[tuple[Any, int, Any]]]
_staged = collections.defaultdict(collections.deque)
_held: collections.Counter[int] = collections.Counter()


def upload(target: Any, data: NDArray[numpy.uint8]) -> None:
    """The GPU reads pinned memory late, so it is given a copy, or else the host waits."""
    with on_device(number := target.device_id) as stream:
        staged = _staged[number]
        while staged and staged[0][0].done:
            _held[number] -= staged.popleft()[1]
        if _held[number] + data.size > STAGED_BYTES:
            data = numpy.ascontiguousarray(data)
            target.copy_from_host_async(data.ctypes.data, data.size, stream)
            stream.synchronize()
            return
        pinned = cupy.cuda.alloc_pinned_memory(data.size)
        numpy.frombuffer(pinned, numpy.uint8, data.size)[:] = data
        target.copy_from_host_async(pinned.ptr, data.size, stream)
        staged.append((stream.record(), data.size, pinned))
        _held[number] += data.size


def download(source: Any, out: NDArray[numpy.uint8]) -> None:
    with on_device(source.device_id) as stream:
        source.copy_to_host_async(out.ctypes.data, out.size, stream)
        stream.synchronize()


def transfer(vector: Any, *, out: Any) -> None:
    """The copy follows the work on both GPUs, and later work on both follows it."""
    source, target = on_device(vector.data.device_id), on_device(out.data.device_id)
    with source as stream:
        written = stream.record()
    with target as stream:
        stream.wait_event(written)
        out.data.copy_from_device_async(vector.data, vector.nbytes, stream)
        copied = stream.record()
    with source as stream:
        stream.wait_event(copied)
