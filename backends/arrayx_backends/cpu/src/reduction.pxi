# Reductions. The array is seen as (outer, length, inner) with the middle axis reduced, and
# floating-point sums add in NumPy's own order, so they have the same bits.

cdef extern from *:
    const cnp.NPY_TYPES NPY_UINTP  # NumPy 2.1's Cython declarations lack it


cdef enum:
    PAIRWISE_FROM = 8  # NumPy adds fewer terms than this one after another
    NARROW = 16
    MAX_LEAVES = 256
    RUN = 8192  # NumPy's buffer size

# Before 2.3, NumPy sums pairwise only within a run, and adds the runs' totals in order.
cdef bint SUMS_IN_RUNS = numpy.lib.NumpyVersion(numpy.__version__) < "2.3.0.dev0"


cdef struct Extent:
    npy_intp length, stride


cdef struct Reduction:
    Loop loop, cast, copy
    void* loop_data
    int kind
    npy_intp itemsize
    bint has_identity, ordered, adds_floats
    Number identity
    char* data
    char* out
    Extent outer, reduced, inner
    npy_intp rows_per_task, columns_per_task, column_groups
    npy_intp* leaf_starts
    Number* leaves


cdef void combine(Reduction* job, char* totals, npy_intp total_step, char* data, npy_intp step,
                  npy_intp count) noexcept nogil:
    """totals[i] = op(totals[i], data[i]). A `total_step` of 0 folds all into one total."""
    cdef Number buffer[BLOCK]
    cdef char* args[3]
    cdef npy_intp steps[3]
    cdef npy_intp block
    while count > 0:
        block = count if job.cast == NULL else min(count, <npy_intp>BLOCK)
        args[1], steps[1] = data, step
        if job.cast != NULL:
            args[0], steps[0], args[1], steps[1] = data, step, <char*>buffer, job.itemsize
            job.cast(args, &block, steps, NULL)
        args[0] = args[2] = totals
        steps[0] = steps[2] = total_step
        job.loop(args, &block, steps, job.loop_data)
        totals += block * total_step
        data += block * step
        count -= block


cdef inline npy_intp seed(Reduction* job, char* totals, char* data, npy_intp step,
                          npy_intp count) noexcept nogil:
    """Start `count` totals, and return how many terms of each that used up."""
    cdef char* args[2]
    cdef npy_intp steps[2]
    args[0], steps[0] = (<char*>&job.identity if job.has_identity else data), step
    if job.has_identity:
        steps[0] = 0
    args[1], steps[1] = totals, job.itemsize
    job.copy(args, &count, steps, NULL)
    return not job.has_identity


cdef inline void fold(Reduction* job, char* total, char* data, npy_intp count) noexcept nogil:
    cdef npy_intp step = job.reduced.stride, used = seed(job, total, data, 0, 1)
    while SUMS_IN_RUNS and job.ordered and count - used > RUN:
        combine(job, total, 0, data + used * step, step, RUN)
        used += RUN
    combine(job, total, 0, data + used * step, step, count - used)


cdef void sweep(Reduction* job, char* totals, char* data, npy_intp step, npy_intp width) noexcept nogil:
    """Reduce `width` sequences side by side, whose first terms are `step` apart."""
    cdef npy_intp column, count, term = seed(job, totals, data, step, width)
    cdef npy_intp length = job.reduced.length, stride = job.reduced.stride
    if job.adds_floats and width <= NARROW and step == job.itemsize:
        while term < length:
            count = min(length - term, <npy_intp>BLOCK)
            if job.kind == cnp.NPY_DOUBLE:
                add_double_rows(totals, data + term * stride, count, stride, width)
            else:
                add_float_rows(totals, data + term * stride, count, stride, width)
            term += count
    elif not job.ordered and width <= SHORT_AXIS < length:
        while term < length:
            count = min(length - term, <npy_intp>BLOCK)
            for column in range(width):
                combine(job, totals + column * job.itemsize, 0,
                        data + term * stride + column * step, stride, count)
            term += count
    else:
        while term < length:
            combine(job, totals, job.itemsize, data + term * stride, step, width)
            term += 1


cdef inline bint has_packed_rows(Reduction* job) noexcept nogil:
    return job.reduced.stride == job.itemsize and job.outer.stride == job.reduced.length * job.itemsize


cdef void rows_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Reduction* job = <Reduction*>context
    cdef npy_intp count, row = task * job.rows_per_task
    cdef npy_intp stop = min(row + job.rows_per_task, job.outer.length)
    cdef npy_intp short = PAIRWISE_FROM if job.ordered else NARROW
    if job.kind >= cnp.NPY_CFLOAT:
        short //= 2  # NumPy counts the real and imaginary parts
    if job.adds_floats and job.reduced.length < short and has_packed_rows(job):
        (sum_each_double_row if job.kind == cnp.NPY_DOUBLE else sum_each_float_row)(
            job.out + row * job.itemsize, job.data + row * job.outer.stride, stop - row, job.reduced.length
        )
        return
    while row < stop:
        count = min(stop - row, <npy_intp>BLOCK)
        if job.reduced.length < short and job.reduced.length < count:
            sweep(job, job.out + row * job.itemsize, job.data + row * job.outer.stride,
                  job.outer.stride, count)
        else:
            count = 1
            fold(job, job.out + row * job.itemsize, job.data + row * job.outer.stride,
                 job.reduced.length)
        row += count


cdef void columns_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Reduction* job = <Reduction*>context
    cdef npy_intp row, first = task // job.column_groups * job.rows_per_task
    cdef npy_intp column = task % job.column_groups * job.columns_per_task
    cdef npy_intp width = min(job.columns_per_task, job.inner.length - column)
    cdef Number private[BLOCK]  # totals that share a cache line with another thread's are slow
    cdef bint buffered = job.column_groups > 1 and width * job.itemsize <= <npy_intp>sizeof(private)
    cdef char* totals
    for row in range(first, min(first + job.rows_per_task, job.outer.length)):
        totals = job.out + (row * job.inner.length + column) * job.itemsize
        sweep(job, <char*>private if buffered else totals,
              job.data + row * job.outer.stride + column * job.inner.stride, job.inner.stride, width)
        if buffered:
            memcpy(totals, private, width * job.itemsize)


cdef void leaf_task(void* context, Py_ssize_t leaf) noexcept nogil:
    cdef Reduction* job = <Reduction*>context
    cdef npy_intp start = job.leaf_starts[leaf]
    fold(job, <char*>&job.leaves[leaf], job.data + start * job.reduced.stride,
         job.leaf_starts[leaf + 1] - start)


cdef int reduce_by_tree(Reduction* job, npy_intp size) noexcept:
    """Reduce one long row, splitting it where NumPy's pairwise sum does."""
    cdef npy_intp starts[MAX_LEAVES + 1]
    cdef Number leaves[MAX_LEAVES]
    cdef npy_intp half, leaf, span, count = 2
    while count < MAX_LEAVES and size // (2 * count) >= TASK_BYTES:
        count *= 2
    starts[0], starts[count], span = 0, job.reduced.length, count
    while span > 1:
        for leaf in range(count // span):
            half = (starts[(leaf + 1) * span] - starts[leaf * span]) // 2
            starts[leaf * span + span // 2] = starts[leaf * span] + half - half % 8
        span //= 2
    job.leaf_starts, job.leaves = starts, leaves
    cdef int raised = run_tasks(leaf_task, job, count)
    cdef Loop cast = job.cast
    job.cast = NULL
    while span < count:
        for leaf in range(count // (2 * span)):
            combine(job, <char*>&leaves[2 * span * leaf], 0,
                    <char*>&leaves[2 * span * leaf + span], job.itemsize, 1)
        span *= 2
    job.cast = cast
    memcpy(job.out, leaves, job.itemsize)
    return raised | take_float_errors()


cdef int sum_by_runs(Reduction* job) noexcept:
    """Sum one long row, with a task for each run."""
    cdef npy_intp starts[MAX_LEAVES + 1]
    cdef Number leaves[MAX_LEAVES]
    cdef npy_intp leaf, count, done = 0
    cdef int raised = 0
    job.leaf_starts, job.leaves = starts, leaves
    seed(job, job.out, job.data, 0, 1)
    while done < job.reduced.length:
        count = min(ceil_div(job.reduced.length - done, RUN), <npy_intp>MAX_LEAVES)
        for leaf in range(count + 1):
            starts[leaf] = min(done + leaf * RUN, job.reduced.length)
        raised |= run_tasks(leaf_task, job, count)
        for leaf in range(count):
            combine(job, job.out, 0, <char*>&leaves[leaf], job.itemsize, 1)
        raised |= take_float_errors()
        done = starts[count]
    return raised


cdef int run_reduction(Reduction* job) noexcept:
    cdef npy_intp row, groups, row_size = job.reduced.length * job.inner.length * job.itemsize
    cdef int raised = 0
    job.rows_per_task, job.column_groups = job.outer.length, 1
    job.columns_per_task = job.inner.length
    if row_size * job.outer.length < 2 * TASK_BYTES:
        return run_tasks(rows_task if job.inner.length == 1 else columns_task, job, 1)
    job.rows_per_task = ceil_div(TASK_BYTES, row_size)
    groups = ceil_div(job.outer.length, job.rows_per_task)
    if job.inner.length > 1:
        if groups < 4 * pool_limit() and job.inner.length * job.itemsize >= 512:
            # Columns are independent, so this one cut may follow the thread count.
            job.columns_per_task = max(ceil_div(job.inner.length, pool_limit()), 256 // job.itemsize)
            job.column_groups = ceil_div(job.inner.length, job.columns_per_task)
        return pool_run(columns_task, job, groups * job.column_groups)
    if job.outer.length >= 8 or row_size < 2 * TASK_BYTES or (job.ordered and not job.adds_floats):
        return pool_run(rows_task, job, groups)
    for row in range(job.outer.length):
        raised |= sum_by_runs(job) if SUMS_IN_RUNS and job.ordered else reduce_by_tree(job, row_size)
        job.data += job.outer.stride
        job.out += job.itemsize
    return raised


cdef int read_axes(axis, int ndim) except -2:
    """The reduced axes as a bit set, or -1 if `axis` is not valid."""
    cdef int one, chosen = 0
    if axis is None:
        return (1 << ndim) - 1
    if type(axis) is not tuple:
        return 1 << one if read_axis(axis, ndim, &one) else -1
    for item in <tuple>axis:
        if not read_axis(item, ndim, &one) or chosen & (1 << one):
            return -1
        chosen |= 1 << one
    return chosen


cdef bint split_axes(Reduction* job, Operand* x, int chosen) noexcept:
    """Find the three extents. False if the array is empty or its strides do not allow it."""
    cdef Extent* extents[3]
    cdef int axis, part = 0
    cdef npy_intp previous = 0
    extents[:] = [&job.outer, &job.reduced, &job.inner]
    job.outer = job.reduced = job.inner = Extent(1, 0)
    for axis in range(x.ndim):
        if x.shape[axis] == 1:
            continue
        if x.shape[axis] == 0 or x.strides[axis] <= 0 or 0 < previous <= x.strides[axis]:
            return False
        previous = x.strides[axis]
        if chosen & (1 << axis):
            if part == 2:
                return False
            part = 1
        elif part == 1:
            part = 2
        if extents[part].length > 1 and extents[part].stride != x.shape[axis] * x.strides[axis]:
            return False
        extents[part].length *= x.shape[axis]
        extents[part].stride = x.strides[axis]
    return True


cdef object reduce_axes(Elementwise op, array, axis, keepdims, int kind):
    """`op.reduce`, accumulating in type `kind`, or in NumPy's choice if that is -1."""
    cdef Operand x, identity
    cdef Reduction job
    cdef Number total
    cdef npy_intp shape[MAX_LOOP_DIMS]
    cdef int index, ndim = 0
    if not read_array(array, &x) or x.ndim == 0 or type(keepdims) is not bool:
        return NotImplemented
    if is_half(x.kind):
        return NotImplemented  # its loop rounds once for each call, so the cuts would show
    cdef int chosen = read_axes(axis, x.ndim)
    if chosen <= 0 or not split_axes(&job, &x, chosen):
        return NotImplemented
    job.has_identity = op is not MAXIMUM and op is not MINIMUM
    if kind < 0:
        kind = x.kind
        if job.has_identity and kind < cnp.NPY_LONG:
            kind = NPY_UINTP if cnp.PyTypeNum_ISUNSIGNED(kind) else cnp.NPY_INTP
    cdef Signature* signature = op.signature_for(kind, kind)
    job.cast = NULL if kind == x.kind else cast_loop(x.kind, kind)
    if signature.loop == NULL or (kind != x.kind and job.cast == NULL):
        return NotImplemented
    if op is not ADD and kind >= cnp.NPY_CFLOAT:
        return NotImplemented  # a product's vector and scalar loops round differently; the rest gain nothing
    read_operand(0 if op is ADD or op is OR else 1, &identity)
    materialize(&identity, kind)
    job.loop, job.loop_data, job.copy = signature.loop, signature.data, copy_loop(ITEMSIZE[kind])
    job.kind, job.itemsize, job.identity, job.data = kind, ITEMSIZE[kind], identity.value, x.data
    job.ordered = job.has_identity and is_inexact(kind) and job.cast == NULL
    job.adds_floats = job.ordered and op is ADD and is_real_float(kind)

    for index in range(x.ndim):
        if keepdims is True or not chosen & (1 << index):
            shape[ndim] = 1 if chosen & (1 << index) else x.shape[index]
            ndim += 1
    out = new_array(kind, ndim, shape, NULL) if ndim > 0 else None
    job.out = <char*>&total if out is None else (<cnp.ndarray>out).data
    report("reduce", run_reduction(&job))
    return new_scalar(kind, &total) if out is None else out


cdef object reduce(Elementwise op, array, axis, keepdims, int kind=-1):
    cdef int chosen = 0
    result = reduce_axes(op, array, axis, keepdims, kind)
    if result is NotImplemented and is_large(array) and array.ndim == 2 and array.flags.f_contiguous:
        if axis is None or read_axis(axis, 2, &chosen):
            result = reduce_axes(op, array.T, None if axis is None else 1 - chosen, keepdims, kind)
            result = result.T if is_exact_numpy(result) else result
    if result is NotImplemented and is_number_array(array) and type(keepdims) is bool:
        in_numpy = op.function.reduce
        count_numpy_call(in_numpy)
        return in_numpy(array, axis, None if kind < 0 else TYPE_FOR_CODE[kind], None, keepdims)
    return result
