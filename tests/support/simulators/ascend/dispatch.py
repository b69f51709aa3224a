"""Where every C call arrives: checks the caller, applies injections and runs the handler."""

from gc import disable, enable, isenabled
from importlib import import_module
from os import environ, register_at_fork
from threading import RLock

from .abi import PROTOTYPES
from .entry_points import CONTEXT, HANDLERS, INITIALISATION
from .executors import abandon_launch
from .state import Thread, state
from .status import NO_CONTEXT, UNINITIALISED, Refusal, Violation

for module in ("lifecycle", "devices", "streams", "memory", "transfers", "descriptors"):
    import_module(f".{module}", __package__)

RETURNS_POINTER = {name for name, prototype in PROTOTYPES.items() if "*" in prototype.returns}
ALWAYS_FAILING = dict(
    setting.split("=") for setting in environ.get("ASCEND_SIM_FAIL", "").split(",") if setting
)


def connect(verdict_address, verdict_size):
    state.verdict_buffer = verdict_address, verdict_size
    return dispatch


def dispatch(name, thread_serial, arguments):
    with state.lock:
        # No finaliser can run in the middle of a real C call, so none may here.
        was_collecting = isenabled()
        disable()
        try:
            return _answer(name, thread_serial, arguments)
        finally:
            if was_collecting:
                enable()


def _answer(name, thread_serial, arguments):
    thread = state.threads.get(thread_serial)
    if thread is None:
        thread = state.threads[thread_serial] = Thread()
    state.thread = thread
    state.counters.calls[name] += 1
    handler, needs = HANDLERS[name]
    try:
        if needs:
            _check_caller(needs, thread)
        if state.injections or ALWAYS_FAILING:
            _apply_injections(name)
        return handler(*arguments) or 0
    except Refusal as refusal:
        abandon_launch(name, arguments)
        thread.message = f"{name}: {refusal}"
        if isinstance(refusal, Violation):
            state.record_violation(thread.message)
        return 0 if name in RETURNS_POINTER else refusal.status


def _check_caller(needs, thread):
    if state.is_forked:
        raise Violation("called in a child forked after aclInit", UNINITIALISED)
    if state.is_finalised:
        raise Violation("called after finalisation", UNINITIALISED)
    if needs >= INITIALISATION and not state.references:
        raise Refusal("called before aclInit", UNINITIALISED)
    if needs >= CONTEXT and not (thread.context and thread.context.is_live):
        raise Refusal("this thread has no current context", NO_CONTEXT)


def _apply_injections(name):
    if name in ALWAYS_FAILING:
        raise Refusal("failed as ASCEND_SIM_FAIL asks", int(ALWAYS_FAILING[name]))
    waiting = state.injections.pop(name, {})
    if later := {calls - 1: refusal for calls, refusal in waiting.items() if calls > 1}:
        state.injections[name] = later
    if 1 in waiting:
        raise waiting[1]


def _enter_forked_child():
    state.lock = RLock()  # its holder may not have come along
    state.is_forked = state.is_forked or bool(state.references)
    state.violations = []
    state.publish_verdict()


register_at_fork(after_in_child=_enter_forked_child)
