cimport numpy as cnp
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


cdef class UfuncShortcut:
    cdef object apply(self, first, second, out)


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
