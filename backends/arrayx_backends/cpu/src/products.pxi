# Matrix products on the pool. Their rounding is not that of NumPy's BLAS, so only `jit` and
# `nn.linear` use them, and products in half precision, which BLAS lacks.

cdef extern from "gemm.h" nogil:
    ctypedef struct gemm_problem:
        const char* a
        const char* b
        char* c
        Py_ssize_t rows, columns, depth
        Py_ssize_t a_row_step, a_depth_step, b_depth_step, b_column_step, c_row_step
        int accumulates
        const char* bias
        int a_kind, b_kind, c_kind
        int* has_failed

    ctypedef void (*gemm_function)(const gemm_problem*) noexcept nogil
    gemm_function gemm_for(int itemsize, int widest)


cdef extern from "half_gemm.h" nogil:
    enum:
        HALF_GEMM_FEW_ROWS

    gemm_function half_gemm_for(int widest)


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
    Py_ssize_t tiles, tiles_per_task, bias_size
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
            p.bias = p.bias + index[last - 1] * tiling.columns * tiling.bias_size if index[last - 2] == 0 else NULL
        tiling.function(&p)


cdef inline void add_tile_axis(Tiling* tiling, npy_intp count, npy_intp a, npy_intp b, npy_intp c) noexcept:
    tiling.counts[tiling.ndim] = count
    tiling.strides[tiling.ndim][:] = [a, b, c]
    tiling.tiles *= count
    tiling.ndim += 1


cdef inline npy_intp stack_stride(cnp.ndarray array, int axis_from_end) noexcept:
    cdef int axis = array.ndim - axis_from_end
    return array.strides[axis] if axis >= 0 and array.shape[axis] > 1 else 0


cdef npy_intp cut_for_floats(Tiling* tiling) noexcept:
    """Choose the rows and columns of a tile, and return into how many parts the depth may be cut."""
    cdef gemm_problem* p = &tiling.whole
    cdef npy_intp most_rows = TILE_ROWS
    if p.a_row_step == 1 and p.columns > 64:
        # Each tile copies its part of a transposed `a`, so short tiles are better than narrow ones.
        while most_rows > 48 and count_tiles(tiling, most_rows, TILE_COLUMNS) < WANTED_TASKS:
            most_rows //= 2
    tiling.rows, tiling.columns = even_share(p.rows, most_rows, 6), TILE_COLUMNS
    while tiling.columns > (128 if p.a_row_step == 1 else 64) and count_tiles(tiling, tiling.rows, tiling.columns) < WANTED_TASKS:
        tiling.columns //= 2
    return p.depth // (4 * TILE_ROWS)


cdef npy_intp cut_for_halves(Tiling* tiling) noexcept:
    """Each tile copies its parts of both operands, so tiles are large and about square."""
    cdef gemm_problem* p = &tiling.whole
    cdef npy_intp rows = 2 * TILE_ROWS, columns = 2 * TILE_COLUMNS
    while columns > 64 and count_tiles(tiling, rows, columns) < WANTED_TASKS:
        if min(rows, p.rows) > columns:
            rows //= 2
        else:
            columns //= 2
    tiling.rows, tiling.columns = even_share(p.rows, rows, 6), even_share(p.columns, columns, 64)
    return p.depth // (4 * TILE_ROWS)


cdef npy_intp cut_for_few_rows(Tiling* tiling) noexcept:
    """The time goes on reading `b`, so each tile has long runs of it."""
    cdef gemm_problem* p = &tiling.whole
    tiling.rows = p.rows
    if p.b_depth_step == 1:
        tiling.columns = even_share(p.columns, max(min(TASK_BYTES // 2 // p.depth, 2048), 64), 16)
        return p.depth // 4096
    tiling.columns = even_share(p.columns, 2048 if p.rows <= 2 else 512, 64)
    return min(p.depth * tiling.columns // TASK_BYTES, p.depth // (32 * p.rows))


cdef inline npy_intp count_tiles(Tiling* tiling, npy_intp rows, npy_intp columns) noexcept:
    return tiling.tiles * ceil_div(tiling.whole.rows, rows) * ceil_div(tiling.whole.columns, columns)


cdef inline npy_intp even_share(npy_intp length, npy_intp most, npy_intp unit) noexcept:
    """The size, in whole units, of the fewest like pieces that have about `most` at most."""
    return ceil_div(length, unit * ceil_div(length, most)) * unit


cdef gemm_function float_kernel(gemm_problem* p, int ndim, int widest) noexcept:
    """NULL where BLAS is quicker."""
    if not (p.a_kind == p.b_kind == p.c_kind) or min(p.rows, p.columns, p.depth) > THIN or min(p.rows, p.columns) < 2:
        return NULL
    if ndim == 2 and (p.rows <= SLIVER or (p.columns <= SLIVER and (p.depth <= SLIVER or p.a_row_step == 1))):
        return NULL  # most of each tile would be empty, and BLAS has kernels for these
    return gemm_for(ITEMSIZE[p.c_kind], min(widest, 32) if p.columns * ITEMSIZE[p.c_kind] <= 32 else widest)


cdef inline bint is_factor(cnp.ndarray array) noexcept:
    return (is_float_array(array) or is_half_array(array)) and array.ndim >= 2 and count_elements(array) > 0


def multiply_into(cnp.ndarray a not None, cnp.ndarray b not None, cnp.ndarray out not None, int widest=64, cnp.ndarray bias=None):
    """`out[...] = a @ b + bias`, for new memory of the right shape in C order; or else NotImplemented.

    They are all float64, or else any mixture of float32 and the halves.
    """
    cdef Tiling tiling
    cdef gemm_problem* p = &tiling.whole
    cdef int axis, n = out.ndim, has_failed = False
    if not (is_factor(a) and is_factor(b) and is_factor(out)) or n > MAX_LOOP_DIMS or not cnp.PyArray_IS_C_CONTIGUOUS(out):
        return NotImplemented
    memset(p, 0, sizeof(gemm_problem))
    p.a_kind, p.b_kind, p.c_kind, p.has_failed = kind_in(a), kind_in(b), kind_in(out), &has_failed
    cdef npy_intp a_size = ITEMSIZE[p.a_kind], b_size = ITEMSIZE[p.b_kind], size = ITEMSIZE[p.c_kind]
    cdef bint has_half = min(a_size, b_size, size) == 2 and max(a_size, b_size, size) < 8
    cdef int sum_kind = cnp.NPY_FLOAT if has_half else p.c_kind
    p.rows, p.columns, p.depth = out.shape[n - 2], out.shape[n - 1], a.shape[a.ndim - 1]
    p.a_row_step, p.a_depth_step = a.strides[a.ndim - 2] // a_size, a.strides[a.ndim - 1] // a_size
    p.b_depth_step, p.b_column_step = b.strides[b.ndim - 2] // b_size, b.strides[b.ndim - 1] // b_size
    p.a, p.b, p.c, p.c_row_step = a.data, b.data, out.data, p.columns
    tiling.function = half_gemm_for(widest) if has_half else float_kernel(p, n, widest)
    if tiling.function == NULL:
        return NotImplemented

    if bias is not None:
        if has_half and is_half_array(bias):
            bias = astype(bias, numpy.float32)
        if not (is_float_array(bias) and kind_in(bias) == sum_kind and (<object>bias).shape == (p.columns,)):
            return NotImplemented
        bias = cnp.PyArray_GETCONTIGUOUS(bias)
        p.bias, tiling.bias_size = bias.data, ITEMSIZE[sum_kind]
    elif has_half and p.columns <= HALF_GEMM_FEW_ROWS < p.rows:  # its transpose has few rows
        turned = (<object>out).mT
        store(turned, multiply_into((<object>b).mT, (<object>a).mT, empty(turned.shape, out.descr), widest))
        return out

    # A stack that meets one matrix is just more rows, if it is evenly spaced.
    cdef int stacked = n - 2
    while stacked and stack_stride(b, n - stacked + 1) == 0:
        if p.rows == 1:
            p.a_row_step = stack_stride(a, n - stacked + 1) // a_size
        if stack_stride(a, n - stacked + 1) != p.rows * p.a_row_step * a_size:
            break
        stacked -= 1
        p.rows *= out.shape[stacked]
    tiling.ndim, tiling.tiles = 0, 1
    for axis in range(stacked):
        tiling.tiles *= out.shape[axis]
    cdef bint has_few_rows = has_half and p.rows <= HALF_GEMM_FEW_ROWS
    cdef npy_intp parts = cut_for_few_rows(&tiling) if has_few_rows else cut_for_halves(&tiling) if has_half else cut_for_floats(&tiling)
    # A small result of long sums is shared out along those, and its parts are added afterwards.
    cdef npy_intp tiles = count_tiles(&tiling, tiling.rows, tiling.columns), widening = 1
    parts = max(min(parts, 4 * WANTED_TASKS // tiles), 1) if tiles < WANTED_TASKS else 1
    tiling.depth = ceil_div(p.depth, parts * (32 if has_half else 1)) * (32 if has_half else 1)
    parts = ceil_div(p.depth, tiling.depth)
    if parts > 1:
        partials = numpy.empty((parts, *(<object>out).shape), TYPE_FOR_CODE[sum_kind])
        p.c, p.c_kind, widening = (<cnp.ndarray>partials).data, sum_kind, ITEMSIZE[sum_kind] // size
        size *= widening

    tiling.tiles = 1
    for axis in range(stacked):
        add_tile_axis(&tiling, out.shape[axis], stack_stride(a, n - axis), stack_stride(b, n - axis), out.strides[axis] * widening)
    add_tile_axis(&tiling, parts, tiling.depth * p.a_depth_step * a_size, tiling.depth * p.b_depth_step * b_size, count_elements(out) * size)
    add_tile_axis(&tiling, ceil_div(p.columns, tiling.columns), 0, tiling.columns * p.b_column_step * b_size, tiling.columns * size)
    add_tile_axis(&tiling, ceil_div(p.rows, tiling.rows), tiling.rows * p.a_row_step * a_size, 0, tiling.rows * p.columns * size)
    cdef npy_intp cost = (16 if has_few_rows else tiling.rows) * min(tiling.columns, p.columns) * tiling.depth
    tiling.tiles_per_task = max(TASK_PRODUCTS // cost, 1)
    pool_linger()
    cdef int raised = run_tasks(tile_task, &tiling, ceil_div(tiling.tiles, tiling.tiles_per_task))
    if has_failed:
        raise MemoryError
    if has_half:
        report("matmul", raised & FE_OVERFLOW)  # the zeros that pad a tile could raise the others
    if parts > 1 and widening > 1:
        store(out, numpy.add.reduce(partials))
    elif parts > 1:
        numpy.add.reduce(partials, out=out)
    return out
