# bfloat16 among the type codes. It is recognised when first met, so ml_dtypes is never imported.

cdef extern from *:
    """
    #define ax_retype(array, dtype) \\
        Py_SETREF(((PyArrayObject_fields *)(array))->descr, (PyArray_Descr *)Py_NewRef(dtype))
    #define ax_is_bfloat16_type(type) (!strcmp(((PyTypeObject *)(type))->tp_name, "ml_dtypes.bfloat16"))
    """
    void retype "ax_retype" (cnp.ndarray array, object dtype)
    bint is_bfloat16_type "ax_is_bfloat16_type" (object type)
    int knows_array_fields "ax_knows_array_fields" () except -1
    int NPY_USERDEF


cdef cnp.dtype BFLOAT16_DTYPE = None
cdef bint MAY_RETYPE = knows_array_fields()


cdef bint is_bfloat16(cnp.dtype dtype) noexcept:
    global BFLOAT16_DTYPE
    if BFLOAT16_DTYPE is None and dtype.type_num >= NPY_USERDEF and is_bfloat16_type(<object>dtype.typeobj):
        BFLOAT16_DTYPE = TYPE_FOR_CODE[BFLOAT16] = cnp.PyArray_DescrFromType(dtype.type_num)
        SCALAR_KINDS[<object>dtype.typeobj] = BFLOAT16
    return dtype is BFLOAT16_DTYPE or (
        BFLOAT16_DTYPE is not None and dtype.type_num == BFLOAT16_DTYPE.type_num and is_unadorned(dtype)
    )


cdef inline bint is_unadorned(dtype) noexcept:
    return dtype.metadata is None and dtype.names is None and dtype.isnative


cdef inline bint is_loop_array(value) noexcept:
    """Whether its elements have a type code: it is a number array, or of bfloat16."""
    return is_number_array(value) or (
        is_exact_numpy(value) and is_bfloat16((<cnp.ndarray>value).descr) and cnp.PyArray_ISALIGNED(<cnp.ndarray>value)
    )


cdef inline int kind_in(array) noexcept:
    """The type code of an array that has one."""
    return min(cnp.PyArray_TYPE(<cnp.ndarray>array), <int>BFLOAT16)


cdef inline int type_number(int kind) noexcept:
    return BFLOAT16_DTYPE.type_num if kind == BFLOAT16 else kind


cdef inline bint is_half(int kind) noexcept:
    return kind == BFLOAT16 or kind == NPY_HALF


cdef inline bint is_half_array(value) noexcept:
    return is_loop_array(value) and is_half(kind_in(value))


cdef inline cnp.ndarray new_array(int kind, int ndim, npy_intp* shape, npy_intp* strides):
    """The core recycles memory only for NumPy's own types, so bfloat16 takes over a float16 array."""
    if kind != BFLOAT16:
        return new_plain_array(kind, ndim, shape, strides)
    if not MAY_RETYPE:
        return cnp.PyArray_New(cnp.ndarray, ndim, shape, type_number(kind), strides, NULL, 0, 0, None)
    out = new_plain_array(NPY_HALF, ndim, shape, strides)
    retype(out, BFLOAT16_DTYPE)
    return out
