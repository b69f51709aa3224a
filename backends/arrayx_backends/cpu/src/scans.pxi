# Work along the last axis of a contiguous array, one row at a time.

cdef extern from *:
    """
    #define search_function(array, largest) (largest \\
        ? PyDataType_GetArrFuncs(PyArray_DESCR((PyArrayObject *)array))->argmax \\
        : PyDataType_GetArrFuncs(PyArray_DESCR((PyArrayObject *)array))->argmin)
    """
    void* search_function(object array, bint largest)


ctypedef int (*Search)(void* row, npy_intp length, npy_intp* position, void*) noexcept nogil


cdef struct Scan:
    Search search  # gives one index for each row; if NULL, `loop` gives a whole row
    Loop loop
    char* data
    char* out
    npy_intp rows, length, itemsize, rows_per_task


cdef void scan_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Scan* job = <Scan*>context
    cdef char* args[2]
    cdef npy_intp row, offset
    for row in range(task * job.rows_per_task, min((task + 1) * job.rows_per_task, job.rows)):
        offset = row * job.length * job.itemsize
        if job.search != NULL:
            job.search(job.data + offset, job.length, <npy_intp*>job.out + row, NULL)
        else:
            args[0], args[1] = job.data + offset, job.out + offset
            job.loop(args, &job.length, &job.itemsize, NULL)


cdef bint start_scan(Scan* job, a, axis) noexcept:
    """False unless `axis` is the last of a contiguous array that is not empty, or None."""
    cdef int chosen
    if not is_number_array(a) or not cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>a
    job.length = cnp.PyArray_SIZE(array)
    if job.length == 0:
        return False
    job.rows, job.data, job.itemsize = 1, array.data, cnp.PyArray_ITEMSIZE(array)
    if axis is not None:
        if not read_axis(axis, array.ndim, &chosen) or chosen != array.ndim - 1:
            return False
        job.rows, job.length = job.length // array.shape[chosen], array.shape[chosen]
    return True


cdef int run_scan(Scan* job) noexcept:
    job.rows_per_task = ceil_div(TASK_BYTES, job.length * job.itemsize)
    if job.rows * job.length * job.itemsize < TASK_BYTES:
        return run_tasks(scan_task, job, 1)
    return pool_run(scan_task, job, ceil_div(job.rows, job.rows_per_task))


cdef object position_of_extreme(a, axis, bint largest):
    cdef Scan job
    cdef npy_intp position
    if not start_scan(&job, a, axis):
        return NotImplemented
    cdef int ndim = 0 if axis is None else (<cnp.ndarray>a).ndim - 1
    out = new_array(cnp.NPY_INTP, ndim, (<cnp.ndarray>a).shape, NULL) if ndim > 0 else None
    job.search = <Search>search_function(a, largest)
    job.out = <char*>&position if out is None else cnp.PyArray_BYTES(<cnp.ndarray>out)
    run_scan(&job)
    return new_scalar(cnp.NPY_INTP, &position) if out is None else out


def argmax(a, axis=None):
    return position_of_extreme(a, axis, True)


def argmin(a, axis=None):
    return position_of_extreme(a, axis, False)


def cumsum(a, axis=None):
    cdef Scan job
    if not start_scan(&job, a, axis):
        return NotImplemented
    cdef cnp.ndarray array = <cnp.ndarray>a
    job.search, job.loop = NULL, running_sum_loop(cnp.PyArray_TYPE(array))
    if job.loop == NULL:
        return NotImplemented
    if axis is None:
        out = new_array(cnp.PyArray_TYPE(array), 1, &job.length, NULL)
    else:
        out = new_array(cnp.PyArray_TYPE(array), array.ndim, array.shape, NULL)
    job.out = out.data
    report("accumulate", run_scan(&job))
    return out
