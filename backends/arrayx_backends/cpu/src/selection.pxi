# Indexing with an array of integers or a mask.

cdef enum:
    MASK_TASKS_MERGED = 8
    CACHE_SET_STRIDE = 2048
    SPARSE = 32  # a mask is sparse if fewer than one element in this many is true


cdef struct Gather:
    char* out
    char* rows
    char* keys
    npy_intp row_count, row_step, row_bytes, key_count, task_size
    npy_intp* starts  # for a mask: where each task's rows go
    bint out_of_range


cdef npy_intp row_bytes_of(cnp.ndarray array, int leading) noexcept:
    """The size of what follows the leading axes, or 0 if it is empty or not contiguous."""
    cdef npy_intp size = cnp.PyArray_ITEMSIZE(array)
    cdef int axis
    for axis in range(array.ndim - 1, leading - 1, -1):
        if array.shape[axis] != 1 and array.strides[axis] != size:
            return 0
        size *= array.shape[axis]
    return size


cdef Py_ssize_t start_gather(Gather* job, cnp.ndarray array, cnp.ndarray keys, int leading) noexcept:
    """Fill in the job and return its number of tasks: 0 if the loops cannot do it."""
    job.rows, job.keys, job.key_count = array.data, keys.data, cnp.PyArray_SIZE(keys)
    job.row_count, job.row_step = array.shape[0], array.strides[0]
    job.row_bytes, job.out_of_range = row_bytes_of(array, leading), False
    if job.row_bytes == 0 or array.ndim + keys.ndim > MAX_LOOP_DIMS:
        return 0
    job.task_size = ceil_div(TASK_BYTES, max(job.row_bytes, 8))
    return ceil_div(job.key_count, job.task_size)


cdef void gather_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Gather* job = <Gather*>context
    cdef npy_intp start = task * job.task_size
    if not gather_rows(
        job.out + start * job.row_bytes, job.rows, job.row_count, job.row_step, job.row_bytes,
        <npy_intp*>job.keys + start, min(job.task_size, job.key_count - start),
    ):
        job.out_of_range = True


cdef object take_rows(cnp.ndarray array, cnp.ndarray indices):
    cdef Gather job
    cdef npy_intp shape[MAX_LOOP_DIMS]
    cdef Py_ssize_t tasks = start_gather(&job, array, indices, 1)
    if tasks == 0:
        return NotImplemented
    memcpy(shape, indices.shape, indices.ndim * sizeof(npy_intp))
    memcpy(shape + indices.ndim, array.shape + 1, (array.ndim - 1) * sizeof(npy_intp))
    out = new_array(kind_in(array), indices.ndim + array.ndim - 1, shape, NULL)
    job.out = out.data
    run_tasks(gather_task, &job, tasks)
    return NotImplemented if job.out_of_range else out


cdef void count_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Gather* job = <Gather*>context
    cdef npy_intp start = task * job.task_size
    job.starts[task + 1] = count_true(job.keys + start, min(job.task_size, job.key_count - start))


cdef void compress_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Gather* job = <Gather*>context
    cdef npy_intp start = task * job.task_size
    compress_rows(
        job.out + job.starts[task] * job.row_bytes, job.rows + start * job.row_step,
        job.row_step, job.row_bytes, job.keys + start, min(job.task_size, job.key_count - start),
        job.starts[task + 1] - job.starts[task],
    )


cdef bint masks_leading_axes(cnp.ndarray mask, cnp.ndarray array) noexcept:
    return mask.ndim <= array.ndim and cnp.PyArray_CompareLists(mask.shape, array.shape, mask.ndim)


cdef npy_intp count_if_sparse(cnp.ndarray mask) noexcept:
    """The number of true elements, or -1 if the mask is not sparse."""
    cdef npy_intp start = 0, count = 0, size = count_elements(mask), block = 4096
    while start < size and count <= size // SPARSE:
        count += count_true(mask.data + start, min(block, size - start))
        start += block
    return count if count <= size // SPARSE else -1


cdef void move_sparse(cnp.ndarray array, cnp.ndarray mask, npy_intp count, char* values,
                      bint writes) noexcept:
    """Read the chosen elements, of an array with any strides, into `values`; or write one value."""
    cdef npy_intp rest, position = -1, size = count_elements(mask), itemsize = ITEMSIZE[kind_in(array)]
    cdef char* element
    cdef int axis
    for _ in range(count):
        rest = position = next_true(mask.data, position + 1, size)
        if position == size:  # another thread has changed the mask
            return
        element = array.data
        for axis in range(array.ndim - 1, -1, -1):
            element += rest % array.shape[axis] * array.strides[axis]
            rest //= array.shape[axis]
        if writes:
            memcpy(element, values, itemsize)
        else:
            memcpy(values, element, itemsize)
            values += itemsize


cdef object take_masked_by_rows(cnp.ndarray matrix, cnp.ndarray mask):
    cdef npy_intp row, count, width = matrix.shape[1], size = cnp.PyArray_ITEMSIZE(matrix)
    cdef npy_intp done = 0, total = count_true(mask.data, count_elements(mask))
    out = new_array(kind_in(matrix), 1, &total, NULL)
    for row in range(matrix.shape[0]):
        count = min(count_true(mask.data + row * width, width), total - done)
        compress_rows(
            out.data + done * size, matrix.data + row * matrix.strides[0], matrix.strides[1], size,
            mask.data + row * width, width, count,
        )
        done += count
    return out


cdef object take_masked(cnp.ndarray array, cnp.ndarray mask):
    cdef Gather job
    cdef npy_intp shape[MAX_LOOP_DIMS]
    cdef npy_intp few_starts[8]
    cdef npy_intp count
    cdef Py_ssize_t task, tasks = 0
    if not masks_leading_axes(mask, array):
        return NotImplemented
    if mask.ndim == array.ndim and (count := count_if_sparse(mask)) >= 0:
        out = new_array(kind_in(array), 1, &count, NULL)
        move_sparse(array, mask, count, out.data, False)
        return out
    if mask.ndim == array.ndim == 2 and not cnp.PyArray_IS_C_CONTIGUOUS(array):
        return take_masked_by_rows(array, mask) if array.shape[1] > SHORT_AXIS else NotImplemented
    if mask.ndim == 1 or cnp.PyArray_IS_C_CONTIGUOUS(array):
        tasks = start_gather(&job, array, mask, mask.ndim)
    if tasks == 0:
        return NotImplemented
    if mask.ndim > 1:
        job.row_step = job.row_bytes
    # Counting a mask, or skipping through a sparse one, is quick for its number of rows.
    job.task_size *= MASK_TASKS_MERGED
    tasks = ceil_div(job.key_count, job.task_size)
    starts = None if tasks < 8 else numpy.empty(tasks + 1, numpy.intp)
    job.starts = &few_starts[0] if starts is None else <npy_intp*>(<cnp.ndarray>starts).data
    job.starts[0] = 0
    run_tasks(count_task, &job, tasks)
    for task in range(tasks):
        job.starts[task + 1] += job.starts[task]
    shape[0] = job.starts[tasks]
    memcpy(shape + 1, array.shape + mask.ndim, (array.ndim - mask.ndim) * sizeof(npy_intp))
    out = new_array(kind_in(array), 1 + array.ndim - mask.ndim, shape, NULL)
    job.out = out.data
    run_tasks(compress_task, &job, tasks)
    return out


cdef inline bint is_dense_key(key, int kind) noexcept:
    return (
        is_number_array(key) and cnp.PyArray_TYPE(<cnp.ndarray>key) == kind
        and (<cnp.ndarray>key).ndim > 0 and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>key)
    )


def getitem(a, key, /):
    if is_loop_array(a) and (<cnp.ndarray>a).ndim > 0:
        if is_dense_key(key, cnp.NPY_INTP):
            return take_rows(<cnp.ndarray>a, <cnp.ndarray>key)
        if is_dense_key(key, cnp.NPY_BOOL):
            return take_masked(<cnp.ndarray>a, <cnp.ndarray>key)
    return NotImplemented


def take(a, indices, axis=None):
    if not (is_loop_array(a) and is_dense_key(indices, cnp.NPY_INTP)):
        return NotImplemented
    if (a.ndim == 1 and axis is None) or (a.ndim > 0 and type(axis) is int and axis == 0):
        return take_rows(<cnp.ndarray>a, <cnp.ndarray>indices)
    return NotImplemented


def setitem(a, key, value, /):
    """`a[mask] = scalar`."""
    cdef Operand mask, fill
    cdef Iteration walk
    if not (is_dense_key(key, cnp.NPY_BOOL) and is_loop_array(a) and read_array(key, &mask)):
        return NotImplemented
    if mask.ndim != a.ndim or not masks_leading_axes(<cnp.ndarray>key, <cnp.ndarray>a):
        return NotImplemented
    cdef int kind = kind_in(a)
    if is_exact_numpy(value) or not (read_operand(value, &fill) and materialize(&fill, kind)):
        return NotImplemented
    start_plan(&walk, masked_store_loop(ITEMSIZE[kind]), NULL)
    if not (fill.kind == kind and add_operand(&walk, &mask, cnp.NPY_BOOL)
            and add_operand(&walk, &fill, kind) and add_output(&walk, a, kind)
            and may_write(a, key)):
        return NotImplemented
    cdef npy_intp count = count_if_sparse(<cnp.ndarray>key)
    if count >= 0:
        move_sparse(<cnp.ndarray>a, <cnp.ndarray>key, count, fill.data, True)
    else:
        walk.may_reverse = False  # the loop is quick only along the mask
        if walk.ndim == 2 and walk.strides[0][2] % CACHE_SET_STRIDE == 0:
            swap_axes(&walk, 0, 1)  # along the mask, each store would evict the last few
        # Threads that follow the mask would share the cache lines of a transposed array.
        run_plan(&walk, cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a) or a.nbytes >= 8 * TASK_BYTES)
    return None
