# New arrays.

cdef int read_shape(value, npy_intp* shape) noexcept:
    """The number of dimensions of a valid shape, or -1."""
    cdef int axis
    if type(value) is not tuple:
        return 1 if read_integer(value, shape) and shape[0] >= 0 else -1
    if len(<tuple>value) > MAX_LOOP_DIMS:
        return -1
    for axis in range(len(<tuple>value)):
        if not read_integer((<tuple>value)[axis], shape + axis) or shape[axis] < 0:
            return -1
    return len(<tuple>value)


cdef object filled(int kind, int ndim, npy_intp* shape, value):
    cdef double size = 1
    cdef int axis
    if kind < 0 or ndim < 0:
        return NotImplemented
    if value is None:
        return new_array(kind, ndim, shape, NULL)
    for axis in range(ndim):
        size *= shape[axis]
    if value is False and size * ITEMSIZE[kind] >= TASK_BYTES:
        return cnp.PyArray_ZEROS(ndim, shape, type_number(kind), 0)  # untouched pages cost nothing
    out = new_array(kind, ndim, shape, NULL)
    if value is False:
        memset(out.data, 0, cnp.PyArray_NBYTES(out))
        return out
    return out if assign(out, value) else NotImplemented


cdef object filled_shape(shape, dtype, value):
    cdef npy_intp lengths[MAX_LOOP_DIMS]
    cdef int ndim = read_shape(shape, lengths)
    return filled(cnp.NPY_DOUBLE if dtype is None else kind_of(dtype), ndim, lengths, value)


cdef object filled_like(a, dtype, value):
    if not is_loop_array(a) or not cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a):
        return NotImplemented
    cdef int kind = kind_in(a) if dtype is None else kind_of(dtype)
    return filled(kind, (<cnp.ndarray>a).ndim, (<cnp.ndarray>a).shape, value)


def empty(shape, dtype=None):
    return filled_shape(shape, dtype, None)


def zeros(shape, dtype=None):
    return filled_shape(shape, dtype, False)


def ones(shape, dtype=None):
    return filled_shape(shape, dtype, 1)


def full(shape, fill_value, dtype=None):
    if type(fill_value) is not float and type(fill_value) is not int:
        return NotImplemented
    return filled_shape(shape, type(fill_value) if dtype is None else dtype, fill_value)


def empty_like(prototype, /, dtype=None):
    return filled_like(prototype, dtype, None)


def zeros_like(a, dtype=None):
    return filled_like(a, dtype, False)


def ones_like(a, dtype=None):
    return filled_like(a, dtype, 1)


def eye(N):
    cdef npy_intp row, size
    if not read_integer(N, &size) or size < 0:
        return NotImplemented
    cdef cnp.ndarray out = zeros((size, size))
    for row in range(size):
        (<double*>out.data)[row * (size + 1)] = 1
    return out


cdef enum:
    SHORT_LIST = 256


cdef bint read_numbers(items, npy_intp length, double* out, npy_intp* integers, bint* saw_float) noexcept:
    """Read each item as a float into `out`, and as an integer too, if it is one."""
    if (type(items) is not list and type(items) is not tuple) or len(items) != length:
        return False
    for item in items:
        if is_double(item):
            out[0], saw_float[0] = PyFloat_AS_DOUBLE(item), True
        elif read_integer(item, integers):
            out[0] = <double>integers[0]
        else:
            return False
        out, integers = out + 1, integers + 1
    return True


cdef object from_sequence(rows):
    """A list of like arrays, a short list of numbers, or a short list of such lists."""
    cdef double floats[SHORT_LIST]
    cdef npy_intp integers[SHORT_LIST]
    cdef npy_intp shape[2]
    cdef npy_intp row, start
    cdef bint saw_float = False
    if (type(rows) is not list and type(rows) is not tuple) or len(rows) == 0:
        return NotImplemented
    if is_exact_numpy(rows[0]):
        return join(rows, 0, True) if common_ndim(rows) >= 0 else NotImplemented
    cdef bint nested = type(rows[0]) is list or type(rows[0]) is tuple
    shape[:] = [len(rows), len(rows[0]) if nested else 1]
    if not 0 < shape[0] * shape[1] <= SHORT_LIST:
        return NotImplemented
    if nested:
        for row in range(shape[0]):
            start = row * shape[1]
            if not read_numbers(rows[row], shape[1], floats + start, integers + start, &saw_float):
                return NotImplemented
    elif not read_numbers(rows, shape[0], floats, integers, &saw_float):
        return NotImplemented
    out = new_array(cnp.NPY_DOUBLE if saw_float else cnp.NPY_INTP, 1 + nested, shape, NULL)
    memcpy(out.data, <void*>floats if saw_float else <void*>integers, cnp.PyArray_NBYTES(out))
    return out


def array(values, /):
    return copy_as(values, -1, True) if is_exact_numpy(values) else from_sequence(values)


def asarray(a):
    return a if is_exact_numpy(a) else from_sequence(a)


def arange(stop, /):
    cdef npy_intp index, length
    if type(stop) is not int or not read_integer(stop, &length) or length < 0:
        return NotImplemented
    out = new_array(cnp.NPY_INTP, 1, &length, NULL)
    cdef npy_intp* values = <npy_intp*>out.data
    for index in range(length):
        values[index] = index
    return out
