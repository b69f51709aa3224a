"""Streams, which put off their work for as long as real ones are allowed to."""

from numpy import errstate

from .entry_points import implements, write_result
from .state import state
from .status import (
    INVALID_PARAM,
    NO_STREAM_LEFT,
    STREAM_OF_OTHER_CONTEXT,
    VECTOR_CORE_FAULT,
    Refusal,
    Violation,
    require,
)

STREAMS_PER_DEVICE = 1984


class Stream:
    def __init__(self, context):
        self.context = context
        self.saturates = context.device.saturates
        self.tasks = []  # (name, the blocks it touches, the function that does it)

    def drain(self):
        """Does the queued work, carrying on past faults, and returns those."""
        tasks, self.tasks = self.tasks, []
        faults = []
        for name, blocks, run in tasks:
            try:
                if not all(block.is_live for block in blocks):
                    raise Violation("its memory was freed before it ran", VECTOR_CORE_FAULT)
                with errstate(all="ignore"):
                    run()
            except Refusal as fault:
                message = f"{name} failed on the device: {fault}"
                faults.append(Refusal(message, fault.status))
                if isinstance(fault, Violation):
                    state.record_violation(message)
        return faults


def find_stream(pointer):
    context = state.thread.context
    if not pointer:
        return context.default_stream
    stream = state.streams.find(pointer, Stream, STREAM_OF_OTHER_CONTEXT)
    require(stream.context is context, "the stream is another context's", STREAM_OF_OTHER_CONTEXT)
    return stream


def synchronise(streams):
    state.counters.synchronisations += 1
    faults = [fault for stream in streams for fault in stream.drain()]
    if faults:
        raise faults[0]
    if state.injected_faults:
        raise state.injected_faults.pop(0)


@implements("aclrtCreateStream")
def create_stream(stream_address):
    write_result(stream_address, 0)
    context = state.thread.context
    existing = sum(each.context.device is context.device for each in state.streams.values())
    require(existing < STREAMS_PER_DEVICE, "the device has no stream left", NO_STREAM_LEFT)
    write_result(stream_address, state.streams.add(Stream(context)))


@implements("aclrtDestroyStream")
def destroy_stream(pointer):
    require(pointer, "the stream is NULL", INVALID_PARAM)
    find_stream(pointer).drain()
    del state.streams[pointer]


@implements("aclrtSynchronizeStream")
def synchronise_stream(pointer):
    synchronise([find_stream(pointer)])
