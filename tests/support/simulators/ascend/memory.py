"""Device and pinned host allocations."""

from bisect import bisect_right, insort
from functools import cached_property

from numpy import full, uint8

from .entry_points import implements, write_result
from .state import state
from .status import INVALID_PARAM, OUT_OF_MEMORY, RT_PARAM_INVALID, Violation, require

# As a float this is huge or NaN, and as an index it is out of range.
POISON = 0x7F
# Linux maps nothing here, so reading a device pointer on the host crashes.
DEVICE_ADDRESSES = range(0x1000_0000_0000, 0x4000_0000_0000)
ALIGNMENT = 64
PAGE_POLICIES = range(8)
MEMORY_ATTRIBUTES = range(18)
DDR_ATTRIBUTES = (0, 2, 3, 6, 7)


class Block:
    def __init__(self, start, size, device):
        self.start = start
        self.size = size
        self.device = device  # None for pinned host memory
        self.is_live = True

    @cached_property
    def contents(self):
        """Made on first use, so that reserving a large pool costs nothing."""
        return full(self.size, POISON, uint8)

    def span(self, address, size, status=RT_PARAM_INVALID):
        offset = address - self.start
        if offset + size > self.size:
            message = f"{size} bytes at offset {offset} overrun an allocation of {self.size}"
            raise Violation(message, status)
        return self.contents[offset : offset + size]


class Blocks:
    def __init__(self):
        self.starts = []
        self.by_start = {}

    def add(self, block):
        insort(self.starts, block.start)
        self.by_start[block.start] = block

    def remove(self, start):
        require(start, "the pointer is NULL", INVALID_PARAM)
        block = self.by_start.get(start)
        if not (block and block.is_live):
            raise Violation(f"{start:#x} is not the start of a live allocation", RT_PARAM_INVALID)
        block.is_live = False
        del self.by_start[start], self.starts[bisect_right(self.starts, start) - 1]
        return block

    def containing(self, address):
        if position := bisect_right(self.starts, address):
            block = self.by_start[self.starts[position - 1]]
            if block.is_live and address < block.start + block.size:
                return block
        return None

    def invalidate(self, device):
        """Loses a device's memory, but keeps it on the books for the leak report."""
        for block in self.by_start.values():
            if block.device is device:
                block.is_live = False
        device.used_bytes = 0

    def sizes(self):
        return [block.size for block in list(self.by_start.values())]


device_blocks = Blocks()
pinned_blocks = Blocks()
next_device_address = DEVICE_ADDRESSES.start + ALIGNMENT


def find_device_block(address, status=RT_PARAM_INVALID):
    block = device_blocks.containing(address)
    if block is None:
        raise Violation(f"{address:#x} is not in a live device allocation", status)
    return block


def _round_up(size, multiple):
    return -(-size // multiple) * multiple


def _footprint(size):
    return _round_up(size, 32) + 32


@implements("aclrtMalloc")
def allocate(pointer_address, size, policy):
    global next_device_address
    require(pointer_address and size, "the pointer is NULL or the size is 0", INVALID_PARAM)
    require(policy & 0xFF in PAGE_POLICIES, f"there is no policy {policy}", INVALID_PARAM)
    device = state.thread.context.device
    fits = device.used_bytes + _footprint(size) <= state.memory_limit
    require(fits, f"out of memory for {size} bytes on device {device.index}", OUT_OF_MEMORY)
    device.used_bytes += _footprint(size)
    device_blocks.add(Block(next_device_address, size, device))
    write_result(pointer_address, next_device_address)
    # No address is used twice, so a stale pointer always shows.
    next_device_address += _round_up(_footprint(size), ALIGNMENT)


@implements("aclrtFree")
def free(pointer):
    block = device_blocks.remove(pointer)
    block.device.used_bytes -= _footprint(block.size)


@implements("aclrtMallocHost")
def allocate_pinned(pointer_address, size):
    require(pointer_address and size, "the pointer is NULL or the size is 0", INVALID_PARAM)
    padded = full(size + ALIGNMENT, POISON, uint8)
    padding = -padded.ctypes.data % ALIGNMENT
    block = Block(padded.ctypes.data + padding, size, device=None)
    block.contents = padded[padding : padding + size]
    pinned_blocks.add(block)
    write_result(pointer_address, block.start)


@implements("aclrtFreeHost")
def free_pinned(pointer):
    pinned_blocks.remove(pointer)


@implements("aclrtGetMemInfo")
def get_memory_info(attribute, free_address, total_address):
    require(attribute in MEMORY_ATTRIBUTES, f"there is no attribute {attribute}", INVALID_PARAM)
    total = 0 if attribute in DDR_ATTRIBUTES else state.memory_limit  # A2 has only HBM
    write_result(free_address, max(0, total - state.thread.context.device.used_bytes))
    write_result(total_address, total)
