# Holding back Python's signal handlers during a flush.

cdef extern from *:
    """
    #include <signal.h>
    #ifdef _WIN32
    typedef int ax_action;
    #define ax_swap_action(number, wanted, found) 0
    #else
    typedef struct sigaction ax_action;
    #define ax_swap_action sigaction
    #endif
    """
    ctypedef struct ax_action:
        pass

    int ax_swap_action(int number, ax_action* wanted, ax_action* found)


cdef set_python_handler(int number, handler):
    """`signal.signal` would also replace a native handler, such as faulthandler's, and its flags."""
    cdef ax_action native
    ax_swap_action(number, NULL, &native)
    try:
        _signal.signal(number, handler)
    finally:
        ax_swap_action(number, &native, NULL)


# The handlers of these commonly raise, or save arrays.
_HELD_SIGNALS = [
    getattr(_signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGALRM", "SIGHUP", "SIGUSR1", "SIGUSR2")
    if hasattr(_signal, name)
]


class _Holder(dict):
    """Stands in for the handlers of signals, and keeps the frame of each signal that arrives."""

    __slots__ = ("handlers",)

    def __call__(self, number, frame):
        self[number] = frame


cdef run_uninterrupted(trace, str reason):
    """Signals wait: half a plan leaves arrays with neither their old values nor their new."""
    received = _Holder()
    received.handlers = handlers = {}
    try:
        if threading.get_ident() == threading.main_thread().ident:
            for number in _HELD_SIGNALS:
                if callable(handler := _signal.getsignal(number)):
                    handlers[number] = handler
                    set_python_handler(number, received)
        with trace.lock:
            if trace.claims:
                eagerly(run_trace, trace, reason)
    finally:
        try:
            _install(handlers)
        except BaseException:  # from a handler that was already back
            _install(handlers)
            raise
        finally:
            if received:
                with contextlib.ExitStack() as calls:  # each runs, even if another raises
                    for number, frame in reversed(received.items()):
                        calls.callback(handlers[number], number, frame)


cdef _install(dict handlers):
    for number, handler in handlers.items():
        set_python_handler(number, handler)


def _stop_holding_signals():
    """In the child of another thread's fork, the main thread's flush never ends."""
    for number in _HELD_SIGNALS:
        while isinstance(holder := _signal.getsignal(number), _Holder):
            set_python_handler(number, holder.handlers[number])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_holding_signals)
