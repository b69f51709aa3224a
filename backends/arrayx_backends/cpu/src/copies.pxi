# Copies, casts and assignment.

cdef extern from *:
    """
    #define ax_new_like(array, dtype) \\
        PyArray_NewLikeArray(array, NPY_KEEPORDER, (PyArray_Descr *)Py_NewRef(dtype), 0)
    """
    object new_like "ax_new_like" (cnp.ndarray array, object dtype)
    int copy_into "PyArray_CopyInto" (cnp.ndarray out, cnp.ndarray source) except -1


cdef bint plan_copy(Iteration* walk, Operand* source, int kind) noexcept:
    if not materialize(source, kind):
        return False
    if source.kind == kind:
        start_plan(walk, copy_loop(ITEMSIZE[kind]), NULL)
    else:
        start_plan(walk, cast_loop(source.kind, kind), NULL)
    return walk.loop != NULL and add_operand(walk, source, source.kind)


cdef bint assign(out, value) except -1:
    """Do `out[...] = value` if the loops can, and say whether they did."""
    cdef Operand source
    cdef Iteration walk
    if not is_loop_array(out) or not read_operand(value, &source):
        return False
    cdef int kind = kind_in(out)
    if source.kind != kind and source.kind < WEAK_INT and source.ndim == 0 and not is_inexact(kind):
        return False  # NumPy checks that a scalar fits an integer type
    if not (plan_copy(&walk, &source, kind) and add_output(&walk, out, kind) and may_write(out, value)):
        return False
    report("cast", run_plan(&walk, 1))
    return True


cdef int store(out, value) except -1:
    if not assign(out, value):
        count_numpy_call("assignment")
        out[...] = value
    return 0


@cython.final
cdef class Assignment(UfuncShortcut):
    cdef object apply(self, first, second, out):
        return out if assign(out, first) else NotImplemented


cdef object copy_as(array, int kind, bint keep_layout):
    cdef Operand source
    cdef Iteration walk
    cdef int axis
    if not read_array(array, &source) or not plan_copy(&walk, &source, source.kind if kind < 0 else kind):
        return NotImplemented
    if keep_layout:
        if cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>array):
            keep_layout = False
        for axis in range(source.ndim if keep_layout else 0):
            if source.strides[axis] == 0:
                return NotImplemented  # a copy orders broadcast axes unlike a ufunc
    out = add_new_output(&walk, source.kind if kind < 0 else kind, keep_layout)
    report("cast", run_plan(&walk, 1))
    return out


cdef list PLAIN_DTYPES = [dtype if dtype.type in SCALAR_KINDS else None for dtype in TYPE_FOR_CODE[:BFLOAT16]]

cdef dict NAMED_KINDS = {
    name: numpy.dtype(name).num
    for dtype in PLAIN_DTYPES if dtype is not None
    for name in (dtype.name, dtype.char, dtype.str[1:])
}


cdef int kind_of(dtype) except -2:
    """The type number that a dtype argument names, or -1 if it is not one of the usual."""
    if dtype is float:
        return cnp.NPY_DOUBLE
    if dtype is int:
        return cnp.NPY_INTP
    if dtype is bool:
        return cnp.NPY_BOOL
    if dtype is complex:
        return cnp.NPY_CDOUBLE
    if type(dtype) is str:
        return NAMED_KINDS.get(dtype, -1)
    if isinstance(dtype, cnp.dtype):
        if 0 <= (<cnp.dtype>dtype).type_num < BFLOAT16 and dtype is PLAIN_DTYPES[(<cnp.dtype>dtype).type_num]:
            return (<cnp.dtype>dtype).type_num
        if is_bfloat16(dtype):
            return BFLOAT16
        if not is_unadorned(dtype):
            return -1
        dtype = dtype.type
    if type(dtype) is not type:
        return -1
    kind = SCALAR_KINDS.get(dtype, -1)
    if kind < 0 and is_bfloat16_type(dtype):
        return kind_of(numpy.dtype(dtype))
    return kind


def copy(a, /):
    return copy_as(a, -1, True)


def copy_in_c_order(a, /):
    return copy_as(a, -1, False)


def astype(x, dtype, /):
    cdef int kind = kind_of(dtype)
    if kind < 0 or not is_loop_array(x):
        return NotImplemented
    if (out := copy_as(x, kind, True)) is NotImplemented:
        count_numpy_call("astype")
        out = new_like(<cnp.ndarray>x, TYPE_FOR_CODE[kind])
        copy_into(<cnp.ndarray>out, <cnp.ndarray>x)
    return out


def ascontiguousarray(a, /):
    if not is_loop_array(a) or cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a):
        return NotImplemented
    return copy_as(a, -1, False)


cdef Elementwise CONJUGATE = Elementwise(numpy.conjugate)


def flatten(a, /):
    cdef Operand source
    cdef Iteration walk
    if not (read_array(a, &source) and plan_copy(&walk, &source, source.kind)):
        return NotImplemented
    cdef npy_intp size = cnp.PyArray_SIZE(<cnp.ndarray>a)
    out = new_array(source.kind, 1, &size, NULL)
    add_dense_output(&walk, out)
    run_plan(&walk, 1)
    return out


def conj(a, /):
    is_complex = is_number_array(a) and cnp.PyArray_ISCOMPLEX(<cnp.ndarray>a)
    return CONJUGATE.apply(a, None, None) if is_complex else NotImplemented


def fill(a, value, /):
    return None if not is_exact_numpy(value) and assign(a, value) else NotImplemented


def copyto(dst, src, /):
    if is_loop_array(dst) and is_loop_array(src) and dst.dtype == src.dtype and assign(dst, src):
        return None
    return NotImplemented


cdef inline bint is_large(value) noexcept:
    return is_exact_numpy(value) and cnp.PyArray_NBYTES(<cnp.ndarray>value) >= 2 * TASK_BYTES
