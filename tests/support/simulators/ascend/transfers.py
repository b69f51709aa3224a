"""Copying and filling bytes, at once or on a stream."""

from ctypes import c_char

from numpy import frombuffer, may_share_memory, uint8

from .entry_points import implements
from .memory import DEVICE_ADDRESSES, find_device_block, pinned_blocks
from .state import state
from .status import DRIVER_ERROR, INVALID_PARAM, RT_PARAM_INVALID, Violation, require
from .streams import find_stream, synchronise

DIRECTIONS = ("host_to_host", "host_to_device", "device_to_host", "device_to_device")
INFERRED_DIRECTION = 4


def _locate(address, size):
    """Returns the block, or None for ordinary host memory, and the bytes."""
    require(address, "a pointer is NULL", INVALID_PARAM)
    is_on_device = address in DEVICE_ADDRESSES
    block = find_device_block(address) if is_on_device else pinned_blocks.containing(address)
    if block:
        return block, block.span(address, size)
    return None, frombuffer((c_char * size).from_address(address), uint8)


def _plan_copy(target, capacity, source, size, kind):
    require(size <= capacity, f"{size} bytes do not fit in {capacity}", INVALID_PARAM)
    require(0 <= kind <= INFERRED_DIRECTION, f"kind {kind} is not supported", INVALID_PARAM)
    target_block, target_bytes = _locate(target, size)
    source_block, source_bytes = _locate(source, size)
    direction = DIRECTIONS[2 * (source in DEVICE_ADDRESSES) + (target in DEVICE_ADDRESSES)]
    if kind != INFERRED_DIRECTION and DIRECTIONS[kind] != direction:
        raise Violation(f"a {direction} copy is labelled {DIRECTIONS[kind]}", RT_PARAM_INVALID)
    if may_share_memory(target_bytes, source_bytes):
        raise Violation("the source and the target overlap", RT_PARAM_INVALID)
    if direction == "device_to_device" and source_block.device is not target_block.device:
        one, other = source_block.device, target_block.device
        require(one in other.peers and other in one.peers, "peer access is off", DRIVER_ERROR)
    if direction != "host_to_host":
        vars(state.counters)[f"{direction}_copies"] += 1
        vars(state.counters)[f"{direction}_bytes"] += size

    def copy():
        target_bytes[:] = source_bytes

    return (target_block, source_block), copy


def _plan_fill(target, capacity, value, size):
    require(size <= capacity, f"{size} bytes do not fit in {capacity}", INVALID_PARAM)
    block, target_bytes = _locate(target, size)
    require(block, "the memory was not allocated by the runtime", RT_PARAM_INVALID)
    return (block,), lambda: target_bytes.fill(value & 0xFF)


@implements("aclrtMemcpy")
def copy_now(target, capacity, source, size, kind):
    if size:
        _, copy = _plan_copy(target, capacity, source, size, kind)
        copy()


@implements("aclrtMemcpyAsync")
def copy_on_stream(target, capacity, source, size, kind, stream_pointer):
    stream = find_stream(stream_pointer)
    if size:
        blocks, copy = _plan_copy(target, capacity, source, size, kind)
        stream.tasks.append(("aclrtMemcpyAsync", [block for block in blocks if block], copy))
        if None in blocks:
            synchronise([stream])  # ordinary host memory is copied before the call returns


@implements("aclrtMemset")
def fill_now(target, capacity, value, size):
    if size:
        _, fill = _plan_fill(target, capacity, value, size)
        fill()


@implements("aclrtMemsetAsync")
def fill_on_stream(target, capacity, value, size, stream_pointer):
    stream = find_stream(stream_pointer)
    if size:
        stream.tasks.append(("aclrtMemsetAsync", *_plan_fill(target, capacity, value, size)))
