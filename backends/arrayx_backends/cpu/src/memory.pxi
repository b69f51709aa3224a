# Allocation of results.

cdef extern from *:
    """
    #define allocate_array(kind, ndim, shape, strides) PyArray_NewFromDescr( \\
        &PyArray_Type, PyArray_DescrFromType(kind), ndim, shape, strides, NULL, 0, NULL)
    """
    object allocate_array(int kind, int ndim, npy_intp* shape, npy_intp* strides)


cdef inline cnp.ndarray new_array(int kind, int ndim, npy_intp* shape, npy_intp* strides):
    """An uninitialised array; in C order if `strides` is NULL."""
    return <cnp.ndarray>allocate_array(kind, ndim, shape, strides)
