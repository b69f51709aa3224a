"""Initialisation, finalisation with its leak report, and error messages."""

from collections import Counter
from ctypes import addressof, create_string_buffer, memset
from os import environ

from .devices import Device, visible_device_count
from .entry_points import INITIALISATION, NOTHING, USABLE_PROCESS, implements, write_result
from .memory import device_blocks, pinned_blocks
from .state import state
from .status import REPEAT_FINALISE, REPEAT_INITIALISE, UNINITIALISED, Violation, require


@implements("aclInit", needs=USABLE_PROCESS)
def initialise(config_path):
    state.references += 1
    require(state.references == 1, "already initialised", REPEAT_INITIALISE)
    state.devices = [Device(index) for index in range(visible_device_count())]
    state.has_opp_path = bool(environ.get("ASCEND_OPP_PATH"))
    state.publish_verdict()


@implements("aclFinalize", needs=NOTHING)
def finalise():
    if state.is_forked:
        raise Violation("called in a child forked after aclInit", UNINITIALISED)
    require(not state.is_finalised, "already finalised", REPEAT_FINALISE)
    require(state.references, "called before aclInit", UNINITIALISED)
    state.references = 0
    state.is_finalised = True
    if leaks := ", ".join(f"{count} {kind}" for kind, count in _count_leaks().items() if count):
        state.record_violation(f"leaked at finalisation: {leaks}")
    state.publish_verdict()


@implements("aclFinalizeReference", needs=INITIALISATION)
def release_reference(count_address):
    if state.references == 1:
        finalise()
    else:
        state.references -= 1
    if count_address:
        write_result(count_address, state.references)


def _count_leaks():
    leaks = Counter(type(each).__name__ for each in state.descriptors.values())
    leaks.update(f"{each.operator} executor" for each in state.executors.values())
    leaks["device allocation"] = len(device_blocks.starts)
    leaks["host allocation"] = len(pinned_blocks.starts)
    leaks["stream"] = len(state.streams)
    leaks["context"] = sum(each.is_explicit for each in state.contexts.values())
    return leaks


@implements("aclGetRecentErrMsg", needs=NOTHING)
def take_message():
    thread = state.thread
    if thread.returned_message:
        # The last pointer is now invalid, so spoil the text for anyone who kept it.
        memset(thread.returned_message, ord("?"), len(thread.returned_message) - 1)
    if not thread.message:
        return None
    thread.returned_message = create_string_buffer(thread.message.encode(errors="surrogateescape"))
    thread.message = ""
    return addressof(thread.returned_message)
