# A fork waits until no other thread is working on a trace.
#
# The child has only the thread that forked. Without the wait it could inherit arrays that a plan had
# half written, and locks that nothing will release: a trace's, llvmlite's, or an import's.
# This is compiled so that Ctrl-C cannot come between taking a lock and giving it back.

cdef object trace_locks = weakref.WeakSet()
cdef object registering = threading.RLock()
cdef object forking_thread = threading.local()


cdef object new_trace_lock():
    lock = threading.RLock()
    with registering:
        trace_locks.add(lock)
    return lock


def _hold_traces():
    forking_thread.held = held = []
    registering.acquire()
    held.append(registering)
    for lock in list(trace_locks):
        lock.acquire()
        held.append(lock)


def _release_traces():
    # There is no list if this module was imported during the fork.
    for lock in vars(forking_thread).pop("held", ()):
        lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_hold_traces, after_in_parent=_release_traces, after_in_child=_release_traces)
