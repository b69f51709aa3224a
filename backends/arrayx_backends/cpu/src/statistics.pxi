# The functions built on reductions. Each repeats NumPy's steps, to get its roundings.

def total(a, axis=None, *, keepdims=False):
    return reduce(ADD, a, axis, keepdims)


def product(a, axis=None, *, keepdims=False):
    return reduce(MULTIPLY, a, axis, keepdims)


def largest(a, axis=None, *, keepdims=False):
    return reduce(MAXIMUM, a, axis, keepdims)


def smallest(a, axis=None, *, keepdims=False):
    return reduce(MINIMUM, a, axis, keepdims)


def any_true(a, axis=None, *, keepdims=False):
    return reduce(OR, a, axis, keepdims, cnp.NPY_BOOL)


def all_true(a, axis=None, *, keepdims=False):
    return reduce(AND, a, axis, keepdims, cnp.NPY_BOOL)


cdef npy_intp count_terms(array, axis) except -1:
    """How many elements each result is reduced from, or 0 if the shortcuts do not apply."""
    cdef Operand x
    cdef npy_intp count = 1
    cdef int index
    if not read_array(array, &x) or x.ndim == 0 or x.kind >= cnp.NPY_CFLOAT:
        return 0
    cdef int chosen = read_axes(axis, x.ndim)
    for index in range(x.ndim):
        if chosen & (1 << index):
            count *= x.shape[index]
    return count if chosen > 0 else 0


cdef object divide_sums(sums, npy_intp count):
    """Divide in double precision and round to the type of `sums`, in place if possible."""
    cdef double quotient
    if is_double(sums) and fabs(PyFloat_AS_DOUBLE(sums)) > 1e-280:  # it cannot underflow
        quotient = PyFloat_AS_DOUBLE(sums) / count
        return new_scalar(cnp.NPY_DOUBLE, &quotient)
    if not is_exact_numpy(sums):
        return type(sums)(sums / numpy.intp(count))
    if count < 1 << 24:  # single precision holds the count, and so gives the same quotient
        return compute(DIVIDE, sums, count, sums)
    return numpy.divide(sums, numpy.intp(count), out=sums, casting="unsafe")


def mean(a, axis=None, *, keepdims=False):
    cdef npy_intp count = count_terms(a, axis)
    if count == 0:
        return NotImplemented
    sums = reduce(ADD, a, axis, keepdims, -1 if is_float_array(a) else <int>cnp.NPY_DOUBLE)
    return sums if sums is NotImplemented else divide_sums(sums, count)


def var(a, axis=None, *, ddof=0, keepdims=False):
    cdef npy_intp count = count_terms(a, axis)
    if type(ddof) is not int or not 0 <= ddof < count or type(keepdims) is not bool:
        return NotImplemented
    deviations = compute(SUBTRACT, a, mean(a, axis, keepdims=True))
    compute(SQUARE, deviations, None, deviations)
    return divide_sums(reduce(ADD, deviations, axis, keepdims), count - ddof)


def std(a, axis=None, *, ddof=0, keepdims=False):
    variance = var(a, axis, ddof=ddof, keepdims=keepdims)
    return variance if variance is NotImplemented else compute(SQRT, variance)


cdef extern from *:
    """
    #define search_function(array, largest) (largest \\
        ? PyDataType_GetArrFuncs(PyArray_DESCR((PyArrayObject *)array))->argmax \\
        : PyDataType_GetArrFuncs(PyArray_DESCR((PyArrayObject *)array))->argmin)
    """
    void* search_function(object array, bint largest)


ctypedef int (*RowSearch)(void*, npy_intp, npy_intp*, void*) noexcept nogil


cdef struct Searches:
    RowSearch search
    char* data
    npy_intp* out
    npy_intp rows, length, row_bytes, rows_per_task


cdef void search_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Searches* job = <Searches*>context
    cdef npy_intp row
    for row in range(task * job.rows_per_task, min((task + 1) * job.rows_per_task, job.rows)):
        job.search(job.data + row * job.row_bytes, job.length, job.out + row, NULL)


cdef object position_of_extreme(a, axis, bint largest):
    cdef Searches job
    cdef npy_intp position
    cdef int chosen
    if not is_number_array(a) or not cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a):
        return NotImplemented
    cdef cnp.ndarray array = <cnp.ndarray>a
    job.length = cnp.PyArray_SIZE(array)
    if job.length == 0 or (axis is None and is_large(a)):
        return NotImplemented
    out = None
    if axis is not None:
        if not read_axis(axis, array.ndim, &chosen) or chosen != array.ndim - 1:
            return NotImplemented
        job.length = array.shape[chosen]
        if chosen > 0:
            out = new_array(cnp.NPY_INTP, chosen, array.shape, NULL)
    job.search, job.data = <RowSearch>search_function(a, largest), array.data
    job.out = &position if out is None else <npy_intp*>(<cnp.ndarray>out).data
    job.rows = cnp.PyArray_SIZE(array) // job.length
    job.row_bytes = job.length * cnp.PyArray_ITEMSIZE(array)
    job.rows_per_task = ceil_div(TASK_BYTES, job.row_bytes)
    run_tasks(search_task, &job, ceil_div(job.rows, job.rows_per_task))
    return new_scalar(cnp.NPY_INTP, &position) if out is None else out


def argmax(a, axis=None):
    return position_of_extreme(a, axis, True)


def argmin(a, axis=None):
    return position_of_extreme(a, axis, False)
