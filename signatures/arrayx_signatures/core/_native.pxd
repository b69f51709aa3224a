cimport numpy as cnp
from cpython.object cimport PyObject
from numpy cimport npy_intp


cdef extern from "capi.h":
    bint is_exact_numpy "ax_is_exact_numpy" (object)
    bint holds_numbers "ax_holds_numbers" (object)
    bint is_number_array "ax_is_number_array" (object)
    bint holds_objects "ax_holds_objects" (object)
    bint is_writable "ax_is_writable" (object)
    bint is_double "ax_is_double" (object)
    bint read_integer "ax_read_integer" (object, npy_intp* value)
    object new_scalar "ax_scalar" (int type, void* data)


cdef enum:
    MAX_DIMS = 64  # NumPy's limit


cdef cnp.ndarray new_array(int kind, int ndim, npy_intp* shape, npy_intp* strides)
cdef object new_view(parent, int ndim, npy_intp* shape, npy_intp* strides, char* data)


cpdef enum:
    # How `store` writes. FILL is the first write to new memory, whose old values nobody has read.
    ASSIGN = 0
    ADD_TO = 1
    FILL = 2


cpdef enum:
    LARGE = 1 << 16  # elements, from which deferring an operation costs less than fusing it saves


cpdef enum:
    # Who can reach a block of memory, from the least safe. `src/memory.pxi` has the transitions.
    FOREIGN = 0  # other code may read it, write it, or take it away, as by closing a mapped file
    EXPOSED = 1  # other code may read and write it
    PRIVATE = 2  # only arrayx's arrays reach it


cdef struct Ownership:
    int sharing            # zeroed memory says FOREIGN, so nothing is private by default
    Py_ssize_t created_at  # by the clock
    Py_ssize_t exposed_at  # when other code was last given a way to reach it, if it is not private
    Py_ssize_t writes      # how many have been announced
    PyObject* saved        # the first of the `Saved` views of it, not owned
    PyObject* claims       # the first of the claims that `jit` has on it, owned


cdef class UfuncShortcut:
    cdef object apply(self, first, second, out)


cdef class Claim
cdef class Level
cdef class ndarray


cdef class Tracer:
    cdef Level level
    cdef Tracer next


cdef class Storage:
    cdef object placement  # None on the CPU
    cdef Tracer tracers    # the innermost level's first


cdef class ndarray:
    # Shape, strides and dtype; the data as well, unless the array is batched or on a device.
    cdef cnp.ndarray view
    # The array that this one is a view of, or None if it owns the memory.
    cdef ndarray root
    # None on plain CPU arrays, and on all views but a transform's arguments.
    cdef Storage storage
    # Only an owner's has a meaning.
    cdef Ownership memory
    # Whether it is from `arrayx.array_api`, or was computed from an array that is.
    cdef bint is_standard
    # One of those, where NumPy would give a scalar. So `+=` rebinds it, and it hashes.
    cdef bint stands_for_scalar
    # What few arrays need to hold, or None: their wrapped `base`, and a "pin", which is a second
    # reference to the view once its address is out, so that resize refuses to move it.
    cdef dict extras
    cdef object __weakref__


cdef class Scalar(ndarray):
    pass


cdef class Level:
    cdef readonly Py_ssize_t depth
    cdef readonly bint alive
    cdef public bint batches
    cdef Level enclosing
    cdef bint is_suspended
    # See `src/witnessing.pxi`. While it runs a write to an owner, it counts its thread's announcements.
    cdef bint witnesses
    cdef ndarray writing
    cdef Py_ssize_t own_writes
    cpdef process(self, op, tuple operands, dict parameters)
    cpdef store(self, ndarray target, tuple indices, value, int mode)
    cdef object try_loops(self, op, UfuncShortcut loops, first, second)
    cdef object try_element(self, ndarray array, char* address)
    cdef int witness_store(self, ndarray target, tuple indices, value, int mode) except -1


cdef class Claim:
    cdef public object trace
    cdef readonly Py_ssize_t index, size
    cdef readonly size_t address
    cdef readonly cnp.dtype dtype
    cdef readonly bint is_fresh  # whether the trace writes all of it before it reads any
    cdef readonly bint is_exposed
    cdef public bint is_written
    cdef readonly ndarray held
    cdef PyObject* array         # the owner; NULL once that has died
    cdef Claim next


cdef class Recorder:
    cdef Py_ssize_t since  # memory that was exposed at this time or later may change unseen
    cdef bint defers_all, is_used
    cdef bytes setting


cdef class Saved:
    cdef ndarray array
    cdef Py_ssize_t ceiling
    cdef PyObject* next
    cdef PyObject** link  # what points here; NULL once the array is a private copy


cdef int count_numpy_call(operation) except -1
cdef bint is_array(value) noexcept
cdef ndarray wrap_memory(layout, int sharing, bint scalar=*)
cdef ndarray wrap_view(layout, ndarray source, bint scalar=*)
cpdef object wrap(result)
cdef object strided_layout(cnp.ndarray base, npy_intp offset, int ndim, npy_intp* shape,
                           npy_intp* strides, cnp.dtype dtype)
cdef bint any_level_runs() noexcept
cdef Py_ssize_t hide(Py_ssize_t depth) noexcept
cdef Level level_of(value, Level best)
cdef Tracer find_tracer(ndarray array, Level level)
cdef Tracer attach_tracer(ndarray array, Tracer tracer, Level level)
cdef Level batch_level_of(ndarray array)
cpdef int before_read(ndarray array) except -1
cdef int announce_write(ndarray array) except -1
cdef Saved save(ndarray array)
cpdef store(ndarray target, tuple indices, value, int mode)
cdef bint is_recording() noexcept
cdef bint is_eager() noexcept
cpdef bint is_deferred(value) except -1
cpdef int materialize(ndarray array, bint to_write, ignored) except -1
cpdef duplicate(ndarray array)
cpdef element_of(ndarray array)


cdef inline ndarray owner(ndarray array):
    while array.root is not None:
        array = array.root
    return array


cdef inline bint is_private(ndarray array) noexcept:
    return owner(array).memory.sharing == PRIVATE


cdef inline bint predates(ndarray array, Py_ssize_t time) noexcept:
    """Whether code that ran before `time`, or runs outside arrayx, may know the memory."""
    return not is_private(array) or owner(array).memory.created_at < time


cdef inline bint may_change_unseen(ndarray array, Py_ssize_t since) noexcept:
    """False for memory that was last exposed before `since`, which `jit` takes on trust."""
    cdef Ownership* memory = &owner(array).memory
    return memory.sharing == FOREIGN or (memory.sharing == EXPOSED and memory.exposed_at >= since)


cdef inline Claim first_claim(ndarray array):
    cdef PyObject* claim = owner(array).memory.claims
    return None if claim == NULL else <Claim>claim


cdef inline bint is_stale(Tracer tracer) noexcept:
    # A batched array has no values of its own, so its tracer stays, to report its use.
    return not (tracer.level.alive or tracer.level.batches)


cdef inline bint keeps_storage(ndarray array) noexcept:
    """Drop the tracers of levels that have ended, and say whether any storage is left."""
    if array.storage is None:
        return False
    while array.storage.tracers is not None and is_stale(array.storage.tracers):
        array.storage.tracers = array.storage.tracers.next
    if array.storage.tracers is None and array.storage.placement is None:
        array.storage = None
    return array.storage is not None


cdef inline ndarray root_of(ndarray array):
    """What a view of `array` links to: the owner, or the argument of a running transform."""
    while array.root is not None and not keeps_storage(array):
        array = array.root
    return array


# Layouts

cdef inline bint are_distinct(int ndim, npy_intp* shape, npy_intp* strides, npy_intp itemsize) noexcept:
    """Whether each axis steps over all the finer ones, so that no element is there twice."""
    cdef int axis, other
    cdef npy_intp reach, stride
    for axis in range(ndim):
        reach, stride = itemsize, abs(strides[axis])
        for other in range(ndim if shape[axis] > 1 else 0):
            if other != axis and abs(strides[other]) <= stride:
                reach += (shape[other] - 1) * abs(strides[other])
        if shape[axis] > 1 and stride < reach:
            return cnp.PyArray_MultiplyList(shape, ndim) == 0
    return True


cdef inline bint descends(cnp.ndarray array, int skipped) noexcept:
    """Whether the axes, less the last `skipped`, are in C order in memory, gaps and repeats aside."""
    cdef npy_intp previous = 0
    cdef int axis
    for axis in range(array.ndim - skipped):
        if array.shape[axis] > 1 and array.strides[axis] != 0:
            if 0 < previous < abs(array.strides[axis]):
                return False
            previous = abs(array.strides[axis])
    return True


cdef inline bint spans_meet(cnp.ndarray one, cnp.ndarray other) noexcept:
    """Whether the stretches of memory that two arrays lie in have a byte in common."""
    cdef char* low[2]
    cdef char* high[2]
    memory_bounds(one, &low[0], &high[0])
    memory_bounds(other, &low[1], &high[1])
    return low[0] < high[1] and low[1] < high[0]


cdef inline void memory_bounds(cnp.ndarray array, char** low, char** high) noexcept:
    """The first byte that `array` reaches, and the byte after its last."""
    cdef int axis
    cdef npy_intp reach
    low[0] = array.data
    high[0] = array.data + cnp.PyArray_ITEMSIZE(array)
    for axis in range(array.ndim):
        if array.shape[axis] == 0:
            low[0] = high[0] = array.data
            return
        reach = (array.shape[axis] - 1) * array.strides[axis]
        if reach < 0:
            low[0] += reach
        else:
            high[0] += reach
