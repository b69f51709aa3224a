"""Streams and events. Work is done at once, but accesses that nothing orders count as races.

Each timeline has a vector clock. Streams that are not `non_blocking` share their device's.
"""

import itertools
import threading

from cupy_control import events

from cupy._api import finish_copies, public, public_class
from cupy._devices import CUDARuntimeError, getDevice, use_context, wait


class Timeline:
    def __init__(self, device):
        self.device, self.seen = device, {}

    def follow(self, seen):
        for timeline, tick in seen.items():
            self.seen[timeline] = max(self.seen.get(timeline, 0), tick)


class History:
    """When a block was last written, and when each timeline last used it."""

    def __init__(self):
        self.written, self.used = {}, {}

    def note(self, writes, stream=None):
        finish_copies()
        now = (stream or get_current_stream())._timeline
        for other, tick in list((self.used if writes else self.written).items()):
            events["races"] += tick > max(now.seen.get(other, 0), _host.seen.get(other, 0))
        self.used[now] = now.seen[now] = next(_ticks)
        if writes:
            self.written = {now: self.used[now]}


class _Thread(threading.local):
    def __init__(self):
        self.streams, self.outer_streams = {}, []


_thread, _host, _ticks = _Thread(), Timeline(None), itertools.count(1)
_defaults = [Timeline(0), Timeline(1)]
_by_handle = {}
_handles = itertools.count(0x1000, 0x10)


def _wait_for(seen):
    finish_copies()
    _host.follow(dict(seen))
    wait()


@public_class("cupy.cuda")
class Event:
    def __init__(self):
        self._seen = {}

    @property
    def done(self):
        """Work is never found to be done before the host has waited for it."""
        return all(_host.seen.get(line, 0) >= tick for line, tick in self._seen.items())


@public_class("cupy.cuda")
class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False):
        self.device_id = -1 if null or ptds else use_context()
        self.ptr = 0 if null else 2 if ptds else next(_handles)
        if non_blocking:
            _by_handle[self.ptr] = Timeline(self.device_id)

    _timeline = property(lambda self: timeline_of(self.ptr))

    def __enter__(self):
        _thread.outer_streams.append((getDevice(), get_current_stream()))
        return self.use()

    def __exit__(self, *error):
        device, stream = _thread.outer_streams.pop()
        _thread.streams[device] = stream

    def use(self):
        if self.device_id not in (-1, getDevice()):
            raise RuntimeError(f"This stream was not created on device {getDevice()}")
        _thread.streams[getDevice()] = self
        return self

    def synchronize(self):
        _wait_for(self._timeline.seen)

    def record(self):
        if self.device_id not in (-1, use_context()):
            raise CUDARuntimeError(400)
        event = Event()
        event._seen = dict(self._timeline.seen)
        return event

    def wait_event(self, event):
        self._timeline.follow(event._seen)


Stream.null = object.__new__(Stream)
Stream.null.device_id, Stream.null.ptr = -1, 0


def timeline_of(handle):
    return _by_handle.get(handle) or _defaults[getDevice()]


@public("cupy.cuda")
def get_current_stream(device_id=-1):
    return _thread.streams.get(getDevice() if device_id == -1 else device_id, Stream.null)


@public("cupy.cuda.runtime")
def streamSynchronize(stream):
    _wait_for(timeline_of(stream).seen)


@public("cupy.cuda.runtime")
def deviceSynchronize():
    everything = Timeline(use_context())
    for timeline in (*_defaults, *_by_handle.values()):
        if timeline.device == everything.device:
            everything.follow(dict(timeline.seen))
    _wait_for(everything.seen)
