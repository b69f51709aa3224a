# Copies, casts and assignment.

cdef bint plan_copy(Plan* plan, Operand* source, int kind) noexcept:
    if not settle(source, kind):
        return False
    if source.kind == kind:
        start_plan(plan, copy_loop(ITEMSIZE[kind]), NULL)
    else:
        start_plan(plan, cast_loop(source.kind, kind), NULL)
    return plan.loop != NULL and add_operand(plan, source, source.kind)


cdef bint assign(out, value) except -1:
    """Do `out[...] = value` if the loops can, and say whether they did."""
    cdef Operand source
    cdef Plan plan
    if not is_number_array(out) or not read_operand(value, &source):
        return False
    cdef int kind = cnp.PyArray_TYPE(<cnp.ndarray>out)
    if source.kind != kind and source.kind < WEAK_INT and source.ndim == 0 and not is_inexact(kind):
        return False  # NumPy checks that a scalar fits an integer type
    if not (plan_copy(&plan, &source, kind) and add_output(&plan, out, kind) and may_write(out, value)):
        return False
    report("cast", run_plan(&plan, 1))
    return True


cdef int store(out, value) except -1:
    if not assign(out, value):
        count_numpy_call()
        out[...] = value
    return 0


@cython.final
cdef class Assignment(UfuncShortcut):
    cdef object apply(self, first, second, out):
        return out if assign(out, first) else NotImplemented


cdef object copy_as(array, int kind, bint keep_layout):
    cdef Operand source
    cdef Plan plan
    cdef int axis
    if not read_array(array, &source) or not plan_copy(&plan, &source, source.kind if kind < 0 else kind):
        return NotImplemented
    if keep_layout:
        if cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>array):
            keep_layout = False
        for axis in range(source.ndim if keep_layout else 0):
            if source.strides[axis] == 0:
                return NotImplemented  # a copy orders broadcast axes unlike a ufunc
    out = add_new_output(&plan, source.kind if kind < 0 else kind, keep_layout)
    report("cast", run_plan(&plan, 1))
    return out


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
    if isinstance(dtype, cnp.dtype):
        if dtype.metadata is not None or dtype.names is not None or not dtype.isnative:
            return -1
        dtype = dtype.type
    return SCALAR_KINDS.get(dtype, -1) if type(dtype) is type else -1


def copy(a, /):
    return copy_as(a, -1, True)


def copy_in_c_order(a, /):
    return copy_as(a, -1, False)


def astype(x, dtype, /):
    cdef int kind = kind_of(dtype)
    return NotImplemented if kind < 0 else copy_as(x, kind, True)


def ascontiguousarray(a, /):
    if not is_number_array(a) or (<cnp.ndarray>a).ndim == 0:
        return NotImplemented
    return a if cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a) else copy_as(a, -1, False)


cdef Elementwise CONJUGATE = Elementwise(numpy.conjugate)


def flatten(a, /):
    cdef Operand source
    cdef Plan plan
    if not (read_array(a, &source) and plan_copy(&plan, &source, source.kind)):
        return NotImplemented
    cdef npy_intp size = cnp.PyArray_SIZE(<cnp.ndarray>a)
    out = new_array(source.kind, 1, &size, NULL)
    add_dense_output(&plan, out)
    run_plan(&plan, 1)
    return out


def conj(a, /):
    if is_number_array(a) and not cnp.PyArray_ISCOMPLEX(<cnp.ndarray>a):
        return a
    return CONJUGATE.apply(a, None, None) if is_number_array(a) else NotImplemented


def fill(a, value, /):
    return None if not is_exact_numpy(value) and assign(a, value) else NotImplemented


def copyto(dst, src, /):
    if is_number_array(dst) and is_number_array(src) and dst.dtype == src.dtype and assign(dst, src):
        return None
    return NotImplemented


cdef inline bint is_large(value) noexcept:
    return is_exact_numpy(value) and cnp.PyArray_NBYTES(<cnp.ndarray>value) >= 2 * TASK_BYTES
