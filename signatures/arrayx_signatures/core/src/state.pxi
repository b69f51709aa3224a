# Everything that the core remembers between calls, apart from what hangs on arrays and ops.
#
# The truth about a call is in its operands, its thread and its context. The counters only say
# that there is nothing of some kind in the whole process, so that a test for it can be skipped.
# A counter that is too high must cost time and nothing else.

cdef struct State:
    Py_ssize_t clock            # ticks when a transform or `jit` starts, to tell what came first
    Py_ssize_t levels           # running transforms
    Py_ssize_t saved            # `Saved` views that still share their memory
    Py_ssize_t recorders        # threads that are inside `jit`
    Py_ssize_t total_recorders  # those of them that defer arrays of every size
    Py_ssize_t claims           # holds that traces have on memory
    Py_ssize_t placements       # arrays that own memory on a device
    Py_ssize_t default_devices  # live `DefaultDevice` objects
    Py_ssize_t journals         # journals that are being kept
    Py_ssize_t side_effects     # how many have been announced
    bint standard_arrays        # whether `arrayx.array_api` has ever made an array
    Py_ssize_t numpy_calls      # for tests: the calls that no shortcut took


cdef State state
state.clock = 1


cdef extern from *:
    """
    typedef struct { Py_ssize_t ceiling, freeing; PyObject *innermost, *recorder, *observer; int suspends; } ax_thread;
    static _Thread_local ax_thread ax_this_thread = {PY_SSIZE_T_MAX, 0, NULL, NULL, NULL, 0};
    """
    ctypedef struct ax_thread:
        Py_ssize_t ceiling   # levels this deep, or deeper, are hidden
        Py_ssize_t freeing   # how many arrays are being freed, one inside another
        PyObject* innermost  # the last level that this thread entered; an owned reference
        PyObject* recorder   # set while `jit` may defer operations
        PyObject* observer   # set while a plan is being made of a call on a device
        bint suspends        # levels that are suspended are hidden too

    ax_thread this_thread "ax_this_thread"


@cython.final
cdef class Hooks:
    """What the compiled core calls in the layers above it, none of which it imports."""

    # Modules, named by `core/__init__.py`.
    cdef public object duck_arrays, exchange, foreign, inspection, journal, options, placing, planning
    # Set by `devices.register_cpu`.
    cdef public object cpu
    cdef public UfuncShortcut assignment
    # Set by `arrayx/_bootstrap.py`.
    cdef public object array_namespace  # answers `__array_namespace__`
    cdef public object transforms       # has `vjp` and the rest, for rows that are themselves gradients
    cdef public object fuse             # runs a formula as generated kernels


cdef Hooks upper = Hooks()
hooks = upper

cdef object ROWS = lazy.Registry()  # every op, by the name of its row
cdef dict ROW_FOR_NUMPY = {}        # and by NumPy's function


cdef inline Op op_named(str name):
    """`ROWS[name]`, which for a subclass of dict is slow to write that way."""
    cdef PyObject* op = PyDict_GetItem(ROWS, name)
    return ROWS[name] if op == NULL else <Op>op


@cython.final
cdef class DefaultDevice:
    """A choice of any device but the CPU. It counts for as long as some context can see it."""

    cdef readonly str name

    def __cinit__(self, str name not None):
        self.name = name
        state.default_devices += 1

    def __dealloc__(self):
        state.default_devices -= self.name is not None


# In both, None stands for the CPU.
context_default = ContextVar("default_device")
cdef DefaultDevice process_default = None


def set_default_of_process(DefaultDevice choice):
    global process_default
    process_default = choice


cpdef DefaultDevice chosen_default():
    """Where new arrays go in this context; None for the CPU."""
    return context_default.get(process_default) if state.default_devices else None


cdef inline bint has_default_device() except -1:
    return state.default_devices and chosen_default() is not None


def count_journals(Py_ssize_t change):
    state.journals += change


cdef int count_numpy_call(operation) except -1:
    state.numpy_calls += 1
    if state.journals:
        upper.journal.note_numpy_call(operation)
    return 0


cdef inline object sampled(result):
    """Python changes threads after a call, but not after an operator or a subscript. So a profile
    would charge their time to a later line, unless they end with a call of their own."""
    if state.journals:
        upper.journal.let_threads_switch()
    return result


def calls_to_numpy():
    """How many calls no shortcut has taken. The results are the same, so tests need this to tell."""
    return state.numpy_calls
