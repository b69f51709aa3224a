# Allocation of NumPy arrays, for the core and for the CPU backend.

cdef extern from "recycling.h":
    int ax_start_recycling(unsigned int trace_domain) except -1
    object ax_new_array(int kind, int ndim, npy_intp* shape, npy_intp* strides)
    object ax_view(object parent, int ndim, npy_intp* shape, npy_intp* strides, char* data)
    object new_part "ax_part" (object parent, bint imaginary)
    void shelve "ax_shelve" (PyObject* array)
    void ax_release_blocks(size_t kept_bytes)


ax_start_recycling(numpy.lib.tracemalloc_domain)


cdef cnp.ndarray new_array(int kind, int ndim, npy_intp* shape, npy_intp* strides):
    """An uninitialised array; in C order if `strides` is NULL."""
    return <cnp.ndarray>ax_new_array(kind, ndim, shape, strides)


cdef object new_view(parent, int ndim, npy_intp* shape, npy_intp* strides, char* data):
    """A view of some of the elements of `parent`."""
    return ax_view(parent, ndim, shape, strides, data)


cdef inline void release_spare_blocks() noexcept:
    # Under `jit` NumPy mostly gets the small calls, and the next plan wants the blocks back.
    ax_release_blocks(1 << 27 if state.recorders else 0)
