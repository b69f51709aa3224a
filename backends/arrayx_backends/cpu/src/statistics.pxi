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


def reduce_sum(a, /, *, axes=None, keepdims=False):
    return reduce(ADD, a, axes, keepdims)


def reduce_max(a, /, *, axes=None, keepdims=False):
    return reduce(MAXIMUM, a, axes, keepdims)


def reduce_min(a, /, *, axes=None, keepdims=False):
    return reduce(MINIMUM, a, axes, keepdims)
