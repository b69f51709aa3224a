cimport numpy as cnp
from cpython.object cimport PyObject
from numpy cimport npy_intp


cdef extern from "capi.h":
    bint is_exact_numpy "ax_is_exact_numpy" (object)
    bint holds_numbers "ax_holds_numbers" (object)
    bint is_number_array "ax_is_number_array" (object)
    bint is_writable "ax_is_writable" (object)
    bint is_double "ax_is_double" (object)
    bint read_integer "ax_read_integer" (object, npy_intp* value)
    object new_scalar "ax_scalar" (int type, void* data)


cdef cnp.ndarray new_array(int kind, int ndim, npy_intp* shape, npy_intp* strides)
cdef object new_view(parent, int ndim, npy_intp* shape, npy_intp* strides, char* data)


cpdef enum:
    # How `store` writes. FILL is the first write to new memory, whose old values nobody has read.
    ASSIGN = 0
    ADD_TO = 1
    FILL = 2


cpdef enum:
    LARGE = 1 << 16  # elements, from which deferring an operation costs less than fusing it saves


cdef class UfuncShortcut:
    cdef object apply(self, first, second, out)


cdef class Claim
cdef class Level
cdef class ndarray


cdef class Record:
    cdef Level level
    cdef Record next


cdef class Storage:
    cdef object placement  # None on the CPU
    cdef Record records    # the innermost level's first


cdef class ndarray:
    # Shape, strides and dtype; the data as well, unless the array is batched or on a device.
    cdef cnp.ndarray view
    # The array that this one is a view of, or None if it owns the memory.
    cdef ndarray root
    # None on plain CPU arrays, and on all views but a transform's arguments.
    cdef Storage storage
    # On an owner: the clock when it was made, or minus the clock when code outside arrayx was
    # last shown the memory.
    cdef Py_ssize_t birth
    # On an owner: the first of the claims that deferred operations have on its memory.
    cdef Claim claims
    # On an owner: the first of the `Saved` views of its memory.
    cdef PyObject* saved
    # A 0-d result of an operator. NumPy would give a scalar, so `+=` rebinds it, and it hashes.
    cdef bint stands_for_scalar
    cdef object wrapped_base
    # A second reference to the view, once its address is out, so that resize refuses to move it.
    cdef object pin
    cdef object __weakref__


cdef class Scalar(ndarray):
    pass


cdef class Level:
    cdef readonly Py_ssize_t depth
    cdef readonly bint alive
    cdef public bint batches
    cdef Level enclosing
    cpdef process(self, op, tuple operands, dict parameters)
    cpdef store(self, ndarray target, tuple indices, value, int mode)


cdef class Claim:
    cdef public object trace
    cdef readonly Py_ssize_t index, size
    cdef readonly size_t address
    cdef readonly cnp.dtype dtype
    cdef readonly bint is_fresh  # whether the trace writes all of it before it reads any
    cdef readonly bint is_shared
    cdef public bint is_written
    cdef readonly ndarray held
    cdef PyObject* array         # the owner; NULL once that has died
    cdef Claim next


cdef class Recorder:
    cdef Py_ssize_t since  # the clock when the call began
    cdef bint is_greedy, is_used
    cdef bytes setting


cdef class Saved:
    cdef ndarray array
    cdef Py_ssize_t depth
    cdef PyObject* next
    cdef PyObject** link  # what points here; NULL once the array is a private copy


cdef void count_numpy_call() noexcept
cdef bint is_array(value) noexcept
cdef ndarray wrap_view(view, ndarray root)
cdef ndarray wrap_scalar(view)
cdef Py_ssize_t hide(Py_ssize_t depth) noexcept
cdef Level level_of(value, Level best)
cdef Record find_record(ndarray array, Level level)
cdef int attach_record(ndarray array, Record record, Level level) except -1
cdef Saved save(ndarray array, Py_ssize_t depth)
cpdef store(ndarray target, tuple indices, value, int mode)
cdef bint is_recording() noexcept
cpdef bint is_deferred(value) except -1
cpdef int settle(ndarray array, bint to_write=*, ignored=*) except -1
cpdef duplicate(ndarray array)
cpdef element_of(ndarray array)


cdef inline ndarray owner(ndarray array):
    while array.root is not None:
        array = array.root
    return array


cdef inline ndarray root_of(ndarray array):
    """What a view of `array` links to."""
    return array if array.root is None or array.storage is not None else array.root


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
