"""What a test uses to watch and steer the simulator in its own process."""

from copy import deepcopy

from .abi import PROTOTYPES
from .memory import device_blocks
from .state import state
from .status import VECTOR_CORE_FAULT, Refusal


def counters():
    """Returns a snapshot; see `state.Counters` for its fields."""
    with state.lock:
        snapshot = deepcopy(state.counters)
        snapshot.mallocs = snapshot.calls["aclrtMalloc"]
        snapshot.live_bytes = sum(device_blocks.sizes())
        snapshot.live_allocations = len(device_blocks.starts)
        snapshot.live_descriptors = len(state.descriptors)
        snapshot.live_executors = len(state.executors)
        snapshot.live_streams = len(state.streams)
    return snapshot


def set_memory_limit(size):
    """Gives each device `size` bytes, of which live allocations already take their part."""
    state.memory_limit = size


def inject(function, status, message="injected failure", nth=1):
    """Makes the `nth` call from now fail. A function that returns a pointer gives NULL."""
    if function not in PROTOTYPES:
        raise ValueError(f"the simulator has no function {function}")
    with state.lock:
        state.injections.setdefault(function, {})[nth] = Refusal(message, status)


def inject_fault(status=VECTOR_CORE_FAULT, message="injected kernel fault"):
    """Makes the next synchronisation fail, after it has done the queued work."""
    state.injected_faults.append(Refusal(message, status))


def take_violations():
    """Returns the violations so far, which then no longer fail the process."""
    with state.lock:
        taken, state.violations = state.violations, []
        state.publish_verdict()
    return taken


def reset():
    """Zeroes the counts, drops pending injections and restores the memory limit."""
    with state.lock:
        state.reset_controls()
