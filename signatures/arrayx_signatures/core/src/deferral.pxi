# How `jit` takes part in dispatch.
#
# It lies beneath every level. A call that no level follows, on arrays that are large enough, is
# offered to the thread's `Recorder`, which notes it in a trace and returns memory that holds no
# values yet. The trace has a `Claim` on each block that it reads or writes. The gates in
# `memory.pxi` flush the traces whose claims are in their way.

cdef extern from "Python.h":
    int PyTraceMalloc_Track(unsigned int domain, size_t address, size_t size)
    int PyTraceMalloc_Untrack(unsigned int domain, size_t address)


cdef extern from "capi.h":
    npy_intp count_elements "ax_count_elements" (cnp.ndarray)


cdef extern from "stdlib.h":
    const char* getenv(const char* name)


cdef unsigned int NUMPY_DOMAIN = numpy.lib.tracemalloc_domain


@cython.final
@cython.no_gc
@cython.auto_pickle(False)
cdef class Claim:
    """A trace's hold on a block of memory, which does not keep the block's arrays alive."""

    def __cinit__(self, trace, Py_ssize_t index, ndarray array not None, bint is_fresh):
        cdef ndarray top = owner(array)
        state.claims += 1
        self.trace, self.index, self.is_fresh, self.is_exposed = trace, index, is_fresh, not is_private(top)
        self.address, self.size, self.dtype = <size_t>top.view.data, count_elements(top.view), top.view.descr
        self.array, self.next = <PyObject*>top, first_claim(top)
        set_first_claim(top, self)
        if not is_fresh:
            self.held = unclaimed(top)
        elif cnp.PyArray_CHKFLAGS(top.view, cnp.NPY_ARRAY_OWNDATA):
            PyTraceMalloc_Untrack(NUMPY_DOMAIN, self.address)  # most are never touched

    def __dealloc__(self):
        state.claims -= 1

    def describe(self):
        """The size, the dtype, `is_fresh`, and whether anything can read what the trace writes."""
        return self.size, self.dtype, self.is_fresh, self.is_written and (self.is_exposed or self.array != NULL)

    def take_memory(self):
        """The block as an array that no trace is in the way of; None if it is fresh and dead."""
        cdef ndarray memory
        if self.held is not None or self.array == NULL:
            memory, self.held = self.held, None
            return memory
        if cnp.PyArray_CHKFLAGS((<ndarray>self.array).view, cnp.NPY_ARRAY_OWNDATA):
            PyTraceMalloc_Track(NUMPY_DOMAIN, self.address, self.size * self.dtype.itemsize)
        return unclaimed(<ndarray>self.array)

    def release(self):
        if self.array == NULL:
            return
        cdef ndarray top = <ndarray>self.array
        cdef Claim earlier = first_claim(top)
        if earlier is self:
            set_first_claim(top, self.next)
        else:
            while earlier.next is not self:
                earlier = earlier.next
            earlier.next = self.next
        self.array, self.next = NULL, None


cdef void set_first_claim(ndarray top, Claim claim) noexcept:
    cdef PyObject* before = top.memory.claims
    top.memory.claims = NULL if claim is None else <PyObject*>claim
    Py_XINCREF(top.memory.claims)
    Py_XDECREF(before)


cdef ndarray unclaimed(ndarray top):
    """A second owner of the block, through which only the plan that holds the claim reaches it."""
    view = new_view(top.view, top.view.ndim, top.view.shape, top.view.strides, top.view.data)
    cnp.PyArray_ENABLEFLAGS(<cnp.ndarray>view, cnp.NPY_ARRAY_WRITEABLE)
    return new_owner(view, PRIVATE, placement(top))


cdef inline void orphan_claims(ndarray top) noexcept:
    cdef PyObject* claim = top.memory.claims
    while claim != <PyObject*>None:
        (<Claim>claim).array, claim = NULL, <PyObject*>(<Claim>claim).next
    Py_XDECREF(top.memory.claims)


cdef Claim claim_in_the_way(ndarray array, bint to_write, ignored):
    cdef Claim claim = first_claim(array)
    while claim is not None and (claim.trace is ignored or not (to_write or claim.is_written)):
        claim = claim.next
    return claim


cdef bint is_recording() noexcept:
    """Whether this thread is under `jit`."""
    return this_thread.recorder != NULL


cdef inline bint is_recording_formula() except -1:
    """Whether what this thread defers is part of the call whose plan is being made."""
    return this_thread.observer != NULL and is_recording() and (<object>this_thread.recorder).is_for_formulas


cdef inline int before_deferring() except -1:
    if not is_recording_formula():
        abandon_plan()
    return 0


cdef bint is_eager() noexcept:
    """Whether a call on small CPU arrays runs at once, on values that are there, and stays on the CPU."""
    return not (state.claims or state.total_recorders or state.default_devices or state.journals)


cpdef bint is_deferred(value) except -1:
    """Whether `value` is an array whose values are yet to be computed."""
    return state.claims and is_array(value) and claim_in_the_way(<ndarray>value, False, None) is not None


cpdef int materialize(ndarray array, bint to_write, ignored) except -1:
    """Flush what has to run before `array` is read or written, apart from one trace."""
    cdef Claim claim
    while state.claims and (claim := claim_in_the_way(array, to_write, ignored)) is not None:
        reason = "a write" if to_write else "a read"
        if is_recording_formula() and claim.trace is (<object>this_thread.recorder).trace:
            unwitnessed(claim.trace.flush, (reason,), {})
        else:
            unobserved(claim.trace.flush, reason)
    if to_write and ignored is None and not is_private(array) and is_recording():
        # Another owner of the same memory may have a claim on it.
        unobserved((<object>this_thread.recorder).before_exposed_write)
    return 0


cdef int distrust_exposed_memory() except -1:
    """For the rest of this thread's call, stop taking memory that was exposed earlier on trust."""
    if is_recording():
        (<Recorder>this_thread.recorder).since = 0
        (<object>this_thread.recorder).before_exposed_write()
    return 0


cdef inline bint is_awaited(ndarray array) noexcept:
    """Whether a write to `array` may have to wait for a trace."""
    return state.claims and (owner(array).memory.claims != NULL or not is_private(array))


@cython.auto_pickle(False)
cdef class Recorder:
    """What a thread defers. Its methods give NotImplemented for a call that is to run now."""

    def run(self, function, tuple args, dict kwargs):
        """Call `function` while recording. `finish` gets the result, if anything was recorded."""
        if this_thread.recorder != NULL:
            return function(*args, **kwargs)
        cdef const char* setting = getenv("ARRAYX_JIT")
        if self.setting != (b"" if setting == NULL else setting):
            self.defers_all = self.configure("" if setting == NULL else setting.decode(errors="replace"))
            self.setting = b"" if setting == NULL else setting
        state.clock += 1
        self.since, self.is_used, this_thread.recorder = state.clock, False, <PyObject*>self
        state.recorders += 1
        state.total_recorders += self.defers_all
        try:
            result = function(*args, **kwargs)
        finally:
            state.total_recorders -= self.defers_all
            this_thread.recorder = NULL
            try:
                if self.is_used:
                    unwitnessed(self.flush, (), {})
            finally:
                state.recorders -= 1
        return self.finish(result) if self.is_used else result


def flush_thread(str reason):
    """Run what this thread has deferred."""
    if is_recording() and (<Recorder>this_thread.recorder).is_used:
        unobserved((<object>this_thread.recorder).trace.flush, reason)


def eagerly(function, /, *args, **kwargs):
    """Call library code that needs the values of its own results."""
    cdef PyObject* recorder = this_thread.recorder
    this_thread.recorder = NULL
    try:
        return function(*args, **kwargs)
    finally:
        this_thread.recorder = recorder


def holds_plain_numpy(values):
    """Whether there is a NumPy array in these nested lists, tuples and dictionaries."""
    return finds_plain_numpy(values, 0)


cdef bint finds_plain_numpy(values, int depth) except -1:
    for value in (<dict>values).values() if type(values) is dict else values:
        if is_exact_numpy(value):
            return True
        if type(value) is tuple or type(value) is list or type(value) is dict:
            # Deep or circular nesting is left to code that remembers where it has been.
            if depth == 4 or finds_plain_numpy(value, depth + 1):
                return True
    return False


# What is worth offering. These run before every operation under `jit`, so small ones must pass fast.

cdef inline double weight(value) noexcept:
    """The size of an array, but large for one that is deferred or on a device that generates kernels."""
    if not (type(value) is ndarray or type(value) is Scalar):
        return 1
    if state.placements and not on_cpu(<ndarray>value):
        return LARGE if placement(<ndarray>value).backend.task_elements else 0
    if state.total_recorders or (state.claims and is_deferred(value)):
        return LARGE
    return count_elements((<ndarray>value).view)


cdef inline bint is_worth_offering(first, second, out, bint contracts=False) noexcept:
    cdef double one = weight(first), other = weight(second)
    if out is not None and weight(out) >= LARGE:
        return is_recording()
    if one * other < LARGE:
        return False
    if one < LARGE and other < LARGE:
        if (one * other / 256 if contracts else broadcast_size(<ndarray>first, <ndarray>second)) < LARGE:
            return False
    return is_recording()


def would_defer(value):
    """Whether this thread's `jit` is offered the operations on `value`."""
    return is_worth_offering(value, None, None)


cdef double broadcast_size(ndarray first, ndarray second) noexcept:
    cdef double size = count_elements(first.view)
    cdef int axis, extra = second.view.ndim - first.view.ndim
    for axis in range(second.view.ndim):
        if axis < extra or first.view.shape[axis - extra] == 1:
            size *= second.view.shape[axis]
    return size


cdef bint has_worthy_argument(PyObject** args, Py_ssize_t count) noexcept:
    cdef Py_ssize_t position, index
    cdef PyObject** items
    for position in range(count):
        if type(<object>args[position]) is list or type(<object>args[position]) is tuple:
            items = tuple_items(<object>args[position])
            for index in range(min(len(<object>args[position]), MAX_DIMS)):
                if weight(<object>items[index]) >= LARGE:
                    return is_recording()
        elif weight(<object>args[position]) >= LARGE:
            return is_recording()
    return False
