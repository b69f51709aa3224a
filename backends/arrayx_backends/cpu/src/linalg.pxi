# Products and solves of single matrices, by calling the core loop of NumPy's gufunc.

cdef extern from *:
    """
    #define check_loop_error() (PyErr_Occurred() ? -1 : 0)
    """
    int check_loop_error() except -1


cdef enum:
    CACHED_BYTES = 1 << 22
    BRIEF_FLOPS = 1 << 16  # less work than this is not worth releasing the GIL for


cpdef enum:
    FEW_HALVES = 1024  # a product in half precision whose factors have fewer elements is left to NumPy


cdef struct CoreCall:
    Signature signature
    char* args[3]
    npy_intp lengths[4]  # 1, then the core dimensions
    npy_intp steps[9]    # a zero for each operand, then the core strides


cdef void core_task(void* context, Py_ssize_t task) noexcept nogil:
    cdef CoreCall* call = <CoreCall*>context
    call.signature.loop(call.args, call.lengths, call.steps, call.signature.data)


cdef bint is_matrix_or_vector(value, int kind) noexcept:
    return (
        is_number_array(value) and cnp.PyArray_TYPE(<cnp.ndarray>value) == kind
        and 1 <= (<cnp.ndarray>value).ndim <= 2 and cnp.PyArray_SIZE(<cnp.ndarray>value) > 0
    )


cdef Signature PRODUCTS[WEAK_INT]

for code in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE, cnp.NPY_CFLOAT, cnp.NPY_CDOUBLE):
    find_loop(numpy.matmul, [code] * 3, &PRODUCTS[<int>code])


cdef object multiply_matrices(cnp.ndarray a, second, const char* name):
    cdef CoreCall call
    cdef Number product
    cdef npy_intp shape[2]
    cdef int raised, ndim = 0, kind = cnp.PyArray_TYPE(a)
    if not (is_matrix_or_vector(a, kind) and is_matrix_or_vector(second, kind)):
        return NotImplemented
    cdef cnp.ndarray b = <cnp.ndarray>second
    call.signature = PRODUCTS[kind]
    if call.signature.loop == NULL or a.shape[a.ndim - 1] != b.shape[0]:
        return NotImplemented
    cdef npy_intp rows = a.shape[0] if a.ndim == 2 else 1
    cdef npy_intp columns = b.shape[1] if b.ndim == 2 else 1
    if a.ndim == 2:
        shape[0], ndim = rows, 1
    if b.ndim == 2:
        shape[ndim], ndim = columns, ndim + 1
    result = new_array(kind, ndim, shape, NULL) if ndim > 0 else None
    call.args[0], call.args[1] = a.data, b.data
    call.args[2] = <char*>&product if result is None else cnp.PyArray_BYTES(<cnp.ndarray>result)
    call.lengths[:] = [1, rows, b.shape[0], columns]
    call.steps[:] = [
        0, 0, 0,
        a.strides[0] if a.ndim == 2 else 0, a.strides[a.ndim - 1],
        b.strides[0], b.strides[1] if b.ndim == 2 else 0,
        columns * ITEMSIZE[kind] if a.ndim == 2 else 0, ITEMSIZE[kind] if b.ndim == 2 else 0,
    ]
    if <double>rows * columns * b.shape[0] < BRIEF_FLOPS:
        raised = run_tasks(core_task, &call, 1)
    else:
        raised = pool_run(core_task, &call, 1)
    check_loop_error()
    report(name, raised)
    return new_scalar(kind, &product) if result is None else result


cpdef inline bint are_half_factors(a, b) noexcept:
    """Whether both are arrays of real floats, and either has half precision."""
    if not (is_exact_numpy(a) and is_exact_numpy(b)) or max(kind_in(a), kind_in(b)) < NPY_HALF:
        return False
    return (is_half_array(a) or is_float_array(a)) and (is_half_array(b) or is_float_array(b))


@cython.final
cdef class Matmul(UfuncShortcut):
    cdef object batched, of_halves

    def __init__(self, batched, of_halves):
        """`batched(a, b)` is tried on large stacks of matrices, and `of_halves(a, b, out)` on half precision."""
        self.batched, self.of_halves = batched, of_halves

    cdef object apply(self, first, second, out):
        if are_half_factors(first, second):
            return self.of_halves(first, second, out)
        if out is not None or not is_number_array(first):
            return NotImplemented
        if (<cnp.ndarray>first).ndim > 2 and is_large(first):
            return self.batched(first, second)
        return multiply_matrices(<cnp.ndarray>first, second, "matmul")


cdef bint is_dense_block(value) noexcept:
    """Whether `dot` and `matmul` would hand this array to BLAS in the same way."""
    if not is_float_array(value) or not cnp.PyArray_ISONESEGMENT(<cnp.ndarray>value):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>value
    return array.ndim > 0 and array.shape[0] > 1 and array.shape[array.ndim - 1] > 1


def dot(a, b, /):
    if is_dense_block(a) and is_dense_block(b):
        return multiply_matrices(<cnp.ndarray>a, b, "dot")
    return dot_of_halves(a, b) if are_half_factors(a, b) else NotImplemented


cdef object dot_of_halves(a, b):
    """Unlike `matmul`, it keeps bfloat16."""
    if not (0 < a.ndim <= b.ndim == 2 and a.shape[-1] == len(b) and a.size + b.size >= FEW_HALVES and a.size):
        return NotImplemented
    if a.itemsize == b.itemsize and a.dtype != b.dtype:
        return NotImplemented
    out = empty((*a.shape[:-1], b.shape[1]), a.dtype if a.itemsize > b.itemsize else b.dtype)
    found = multiply_into(a, b, out) if a.ndim == 2 else multiply_into(a[None], b, out[None])
    return found if found is NotImplemented else out


def norm(x, *, axis=None, keepdims=False):
    cdef int chosen
    if not is_float_array(x) or type(keepdims) is not bool:
        return NotImplemented
    if axis is None and not keepdims:
        flat = cnp.PyArray_Ravel(<cnp.ndarray>x, cnp.NPY_KEEPORDER)
        squared = dot(flat, flat)
    elif read_axis(axis, (<cnp.ndarray>x).ndim, &chosen):
        if is_large(x) and x.nbytes < CACHED_BYTES and x.strides[chosen] > min(x.strides):
            return NotImplemented  # squared by rows and summed by columns, it would cross caches
        squared = reduce(ADD, compute(MULTIPLY, x, x), axis, keepdims)
    else:
        return NotImplemented
    return squared if squared is NotImplemented else compute(SQRT, squared)


cdef Signature lapack_loop(str name, int operands) except *:
    """The double-precision loop of a linalg gufunc. It stays NULL if NumPy has moved it."""
    cdef Signature signature
    signature.loop = NULL
    if (function := find_ufunc(f"linalg._umath_linalg.{name}", operands)) is not None:
        find_loop(function, [cnp.NPY_DOUBLE] * operands, &signature)
    return signature


cdef Signature INV = lapack_loop("inv", 2), CHOLESKY = lapack_loop("cholesky_lo", 2)
cdef Signature SOLVE_MATRIX = lapack_loop("solve", 3), SOLVE_VECTOR = lapack_loop("solve1", 3)


cdef object run_lapack(Signature signature, matrix, right):
    """Run a loop whose result is shaped like its last input. NumPy reports any failure."""
    cdef CoreCall call
    cdef cnp.ndarray operand
    cdef int axis, slot = 0
    if signature.loop == NULL or not is_matrix_or_vector(matrix, cnp.NPY_DOUBLE):
        return NotImplemented
    cdef cnp.ndarray a = <cnp.ndarray>matrix, last = a if right is None else <cnp.ndarray>right
    if a.ndim != 2 or not a.shape[0] == a.shape[1] == last.shape[0] or a.shape[0] > 40:
        return NotImplemented
    out = new_array(cnp.NPY_DOUBLE, last.ndim, last.shape, NULL)
    operands = (a, out) if right is None else (a, last, out)
    cdef int step = len(operands)
    for operand in operands:
        call.args[slot], call.steps[slot] = operand.data, 0
        slot += 1
        for axis in range(operand.ndim):
            call.steps[step] = operand.strides[axis]
            step += 1
    call.signature = signature
    call.lengths[:] = [1, a.shape[0], last.shape[last.ndim - 1], 0]
    cdef int raised = run_tasks(core_task, &call, 1)
    check_loop_error()
    return NotImplemented if raised else out


def inv(a, /):
    return run_lapack(INV, a, None)


def cholesky(a, /):
    return run_lapack(CHOLESKY, a, None)


def solve(a, b, /):
    if not is_matrix_or_vector(b, cnp.NPY_DOUBLE) or is_large(b):
        return NotImplemented
    return run_lapack(SOLVE_VECTOR if (<cnp.ndarray>b).ndim == 1 else SOLVE_MATRIX, a, b)


def outer(a, b, /):
    if is_number_array(a) and is_number_array(b) and a.ndim == b.ndim == 1:
        return compute(MULTIPLY, a[:, None], b)
    return NotImplemented


def cross(a, b, /):
    cdef double x[3]
    cdef double y[3]
    cdef double forward[3]
    cdef double backward[3]
    cdef int i
    if not (is_matrix_or_vector(a, cnp.NPY_DOUBLE) and is_matrix_or_vector(b, cnp.NPY_DOUBLE)):
        return NotImplemented
    cdef cnp.ndarray left = <cnp.ndarray>a, right = <cnp.ndarray>b
    if not (left.ndim == right.ndim == 1 and left.shape[0] == right.shape[0] == 3):
        return NotImplemented
    out = new_array(cnp.NPY_DOUBLE, 1, left.shape, NULL)
    take_float_errors()
    for i in range(3):
        x[i] = (<double*>(left.data + i * left.strides[0]))[0]
        y[i] = (<double*>(right.data + i * right.strides[0]))[0]
    for i in range(3):
        forward[i], backward[i] = x[(i + 1) % 3] * y[(i + 2) % 3], x[(i + 2) % 3] * y[(i + 1) % 3]
        (<double*>out.data)[i] = forward[i] - backward[i]
    return NotImplemented if take_float_errors() else out
