# Matrix products on the pool. Their rounding is not that of NumPy's BLAS, so only `jit` and
# `nn.linear` use them.

cdef extern from "gemm.h" nogil:
    ctypedef struct gemm_problem:
        const char* a
        const char* b
        char* c
        Py_ssize_t rows, columns, depth
        Py_ssize_t a_row_step, a_depth_step, b_depth_step, b_column_step, c_row_step
        int accumulates
        const char* bias

    ctypedef void (*gemm_function)(const gemm_problem*) noexcept nogil
    gemm_function gemm_for(int itemsize, int widest)


cdef enum:
    TILE_ROWS = 192
    TILE_COLUMNS = 256
    TASK_PRODUCTS = 1 << 20
    WANTED_TASKS = 8
    # With every length above this, BLAS's copies pay for themselves.
    THIN = 1024
    SLIVER = 8


cdef struct Tiling:
    gemm_function function
    gemm_problem whole
    Py_ssize_t tiles, tiles_per_task
    # Axes: the stack's, then depth, columns and rows.
    int ndim
    Py_ssize_t counts[MAX_LOOP_DIMS + 3]
    Py_ssize_t strides[MAX_LOOP_DIMS + 3][3]
    Py_ssize_t depth, columns, rows


cdef void tile_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef Tiling* tiling = <Tiling*>context
    cdef gemm_problem p
    cdef Py_ssize_t tile, rest
    cdef Py_ssize_t index[MAX_LOOP_DIMS + 3]
    cdef int axis, last = tiling.ndim - 1
    for tile in range(task * tiling.tiles_per_task, min((task + 1) * tiling.tiles_per_task, tiling.tiles)):
        p, rest = tiling.whole, tile
        for axis in range(last, -1, -1):
            index[axis], rest = rest % tiling.counts[axis], rest // tiling.counts[axis]
            p.a += index[axis] * tiling.strides[axis][0]
            p.b += index[axis] * tiling.strides[axis][1]
            p.c += index[axis] * tiling.strides[axis][2]
        p.depth = min(tiling.depth, p.depth - index[last - 2] * tiling.depth)
        p.columns = min(tiling.columns, p.columns - index[last - 1] * tiling.columns)
        p.rows = min(tiling.rows, p.rows - index[last] * tiling.rows)
        if p.bias != NULL:  # it goes with the first part of the sums
            p.bias = p.bias + index[last - 1] * tiling.strides[last - 1][2] if index[last - 2] == 0 else NULL
        tiling.function(&p)


cdef inline void add_tile_axis(Tiling* tiling, npy_intp count, npy_intp a, npy_intp b, npy_intp c) noexcept:
    tiling.counts[tiling.ndim] = count
    tiling.strides[tiling.ndim][:] = [a, b, c]
    tiling.tiles *= count
    tiling.ndim += 1


cdef inline npy_intp stack_stride(cnp.ndarray array, int axis_from_end) noexcept:
    cdef int axis = array.ndim - axis_from_end
    return array.strides[axis] if axis >= 0 and array.shape[axis] > 1 else 0


def multiply_into(cnp.ndarray a not None, cnp.ndarray b not None, cnp.ndarray out not None, int widest=64, cnp.ndarray bias=None):
    """`out[...] = a @ b + bias`, for new memory of the right shape in C order; or else NotImplemented."""
    cdef Tiling tiling
    cdef gemm_problem* p = &tiling.whole
    cdef int axis, kind = cnp.PyArray_TYPE(out), n = out.ndim
    if not (is_float_array(a) and is_float_array(b) and cnp.PyArray_TYPE(a) == cnp.PyArray_TYPE(b) == kind):
        return NotImplemented
    if min(a.ndim, b.ndim) < 2 or n > MAX_LOOP_DIMS or not cnp.PyArray_IS_C_CONTIGUOUS(out):
        return NotImplemented
    cdef npy_intp size = cnp.PyArray_ITEMSIZE(out)
    memset(p, 0, sizeof(gemm_problem))
    p.rows, p.columns, p.depth = out.shape[n - 2], out.shape[n - 1], a.shape[a.ndim - 1]
    tiling.function = gemm_for(size, min(widest, 32) if p.columns * size <= 32 else widest)
    if tiling.function == NULL or min(p.rows, p.columns, p.depth) > THIN:
        return NotImplemented
    if min(p.rows, p.columns) < 2 or cnp.PyArray_SIZE(a) == 0 or cnp.PyArray_SIZE(b) == 0:
        return NotImplemented
    p.a_row_step, p.a_depth_step = a.strides[a.ndim - 2] // size, a.strides[a.ndim - 1] // size
    p.b_depth_step, p.b_column_step = b.strides[b.ndim - 2] // size, b.strides[b.ndim - 1] // size
    p.a, p.b, p.c, p.c_row_step = a.data, b.data, out.data, p.columns

    if bias is not None:
        if not (is_float_array(bias) and cnp.PyArray_TYPE(bias) == kind and (<object>bias).shape == (p.columns,)):
            return NotImplemented
        bias = cnp.PyArray_GETCONTIGUOUS(bias)
        p.bias = bias.data

    if n == 2 and (p.rows <= SLIVER or (p.columns <= SLIVER and (p.depth <= SLIVER or p.a_row_step == 1))):
        return NotImplemented  # most of each tile would be empty, and BLAS has kernels for these

    # A stack that meets one matrix is just more rows, if it is evenly spaced.
    cdef int stacked = n - 2
    while stacked and stack_stride(b, n - stacked + 1) == 0 and (
        stack_stride(a, n - stacked + 1) == p.rows * p.a_row_step * size
    ):
        stacked -= 1
        p.rows *= out.shape[stacked]
    tiling.ndim, tiling.tiles = 0, 1
    for axis in range(stacked):
        add_tile_axis(&tiling, out.shape[axis], stack_stride(a, n - axis), stack_stride(b, n - axis), out.strides[axis])
    cdef npy_intp most_rows = TILE_ROWS
    if p.a_row_step == 1 and p.columns > 64:
        # Each tile copies its part of a transposed `a`, so short tiles are better than narrow ones.
        while most_rows > 48 and (
            tiling.tiles * ceil_div(p.rows, most_rows) * ceil_div(p.columns, TILE_COLUMNS) < WANTED_TASKS
        ):
            most_rows //= 2
    tiling.rows = ceil_div(p.rows, 6 * ceil_div(p.rows, most_rows)) * 6
    cdef npy_intp bands = ceil_div(p.rows, tiling.rows), tiles = tiling.tiles * bands
    tiling.columns = TILE_COLUMNS
    while tiling.columns > (128 if p.a_row_step == 1 else 64) and tiles * ceil_div(p.columns, tiling.columns) < WANTED_TASKS:
        tiling.columns //= 2
    tiles *= ceil_div(p.columns, tiling.columns)
    # A small result of long sums is shared out along those, and its parts are added afterwards.
    cdef npy_intp parts = 1
    if tiles < WANTED_TASKS:
        parts = max(min(p.depth // (4 * TILE_ROWS), 4 * WANTED_TASKS // tiles), 1)
    tiling.depth = ceil_div(p.depth, parts)
    parts = ceil_div(p.depth, tiling.depth)
    if parts > 1:
        partials = numpy.empty((parts, *(<object>out).shape), out.dtype)
        p.c = (<cnp.ndarray>partials).data

    add_tile_axis(&tiling, parts, tiling.depth * p.a_depth_step * size, tiling.depth * p.b_depth_step * size, cnp.PyArray_NBYTES(out))
    add_tile_axis(&tiling, ceil_div(p.columns, tiling.columns), 0, tiling.columns * p.b_column_step * size, tiling.columns * size)
    add_tile_axis(&tiling, bands, tiling.rows * p.a_row_step * size, 0, tiling.rows * p.columns * size)
    tiling.tiles_per_task = max(TASK_PRODUCTS // (tiling.rows * min(tiling.columns, p.columns) * tiling.depth), 1)
    pool_linger()
    run_tasks(tile_task, &tiling, ceil_div(tiling.tiles, tiling.tiles_per_task))
    return numpy.add.reduce(partials, out=out) if parts > 1 else out
