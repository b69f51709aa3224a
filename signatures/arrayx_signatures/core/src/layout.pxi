# Questions about shapes and strides, for compiled code. `core/layout.py` has the rest.

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(void* kind, void* dtype, int ndim, npy_intp* shape,
                                npy_intp* strides, void* data, int flags, void* parent)
    int PyArray_Type


cdef object strided_layout(cnp.ndarray base, npy_intp offset, int ndim, npy_intp* shape,
                           npy_intp* strides, cnp.dtype dtype):
    """Any view of the memory of `base`, from `offset` bytes after its first element."""
    if dtype is base.descr:
        return new_view(base, ndim, shape, strides, base.data + offset)
    Py_INCREF(dtype)
    view = PyArray_NewFromDescr(
        &PyArray_Type, <void*>dtype, ndim, shape, strides, base.data + offset,
        cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE, NULL,
    )
    cnp.set_array_base(view, base)
    return view


cdef object layout_in(cnp.ndarray base, npy_intp offset, shape, strides, cnp.dtype dtype):
    cdef npy_intp lengths[MAX_DIMS]
    cdef npy_intp steps[MAX_DIMS]
    cdef int axis, ndim = len(shape)
    if ndim > MAX_DIMS:
        raise ValueError(f"an array and its batch axes can have {<int>MAX_DIMS} dimensions at most")
    for axis in range(ndim):
        lengths[axis], steps[axis] = shape[axis], strides[axis]
    return strided_layout(base, offset, ndim, lengths, steps, dtype)


def restride(ndarray base not None, npy_intp offset, shape, strides, cnp.dtype dtype not None):
    """Any view of the memory of `base`, from `offset` bytes after its first element."""
    return wrap_view(layout_in(base.view, offset, shape, strides, dtype), base)


def has_distinct_elements(ndarray array not None):
    """Whether no element is there twice, as one is in a broadcast or a sliding window."""
    cdef cnp.ndarray view = array.view
    return are_distinct(view.ndim, view.shape, view.strides, cnp.PyArray_ITEMSIZE(view))


def is_in_c_order(cnp.ndarray layout not None):
    """Whether the axes are in C order in memory, gaps and repeats aside."""
    return descends(layout, 0)


def address_of(cnp.ndarray layout not None):
    return <size_t>layout.data
