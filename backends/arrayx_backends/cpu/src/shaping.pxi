# Reshaping; and joining, rolling and differencing, as copies between views.

cdef object slab(cnp.ndarray array, int axis, npy_intp start, npy_intp length):
    """The view of `length` positions along an axis, from `start`."""
    cdef npy_intp shape[MAX_LOOP_DIMS]
    memcpy(shape, array.shape, array.ndim * sizeof(npy_intp))
    shape[axis] = length
    return new_view(array, array.ndim, shape, array.strides, array.data + start * array.strides[axis])


cdef bint runs_in_c_order(cnp.ndarray array) noexcept:
    """Whether NumPy would join this input in C order. Unlike in `descends`, a zero stride counts."""
    cdef int axis
    cdef npy_intp previous = -1
    for axis in range(array.ndim):
        if array.shape[axis] != 1:
            if 0 <= previous < magnitude(array.strides[axis]):
                return False
            previous = magnitude(array.strides[axis])
    return True


cdef int common_ndim(arrays) except -2:
    """The rank of a sequence of like arrays of numbers, or -1 if it is anything else."""
    if (type(arrays) is not list and type(arrays) is not tuple) or len(arrays) == 0:
        return -1
    first = arrays[0]
    for part in arrays:
        if not is_loop_array(part) or not runs_in_c_order(<cnp.ndarray>part):
            return -1
        if (<cnp.ndarray>part).ndim != (<cnp.ndarray>first).ndim:
            return -1
        if cnp.PyArray_TYPE(<cnp.ndarray>part) != cnp.PyArray_TYPE(<cnp.ndarray>first):
            return -1
    return (<cnp.ndarray>first).ndim if (<cnp.ndarray>first).ndim < MAX_LOOP_DIMS else -1


cdef object join(arrays, int axis, bint new_axis):
    """Concatenate or stack arrays that have passed `common_ndim`."""
    cdef tuple parts = tuple(arrays)
    cdef cnp.ndarray part, first = parts[0]
    cdef npy_intp shape[MAX_LOOP_DIMS]
    cdef npy_intp strides[MAX_LOOP_DIMS]
    cdef npy_intp length = 0
    cdef int index
    for part in parts:
        length += 1 if new_axis else part.shape[axis]
        for index in range(first.ndim):
            if part.shape[index] != first.shape[index] and (new_axis or index != axis):
                return NotImplemented
    for index in range(first.ndim):
        shape[index + (new_axis and index >= axis)] = first.shape[index]
    shape[axis] = length
    out = new_array(kind_in(first), first.ndim + new_axis, shape, NULL)
    for index in range(first.ndim):
        strides[index] = out.strides[index + (new_axis and index >= axis)]
    cdef char* data = out.data
    for part in parts:
        if axis == 0 and cnp.PyArray_IS_C_CONTIGUOUS(part) and not is_large(part):
            memcpy(data, part.data, cnp.PyArray_NBYTES(part))
        else:
            store(new_view(out, part.ndim, part.shape, strides, data), part)
        data += out.strides[axis] * (1 if new_axis else part.shape[axis])
    return out


def concatenate(arrays, /, axis=0):
    cdef int chosen
    return join(arrays, chosen, False) if read_axis(axis, common_ndim(arrays), &chosen) else NotImplemented


def stack(arrays, axis=0):
    cdef int chosen
    return join(arrays, chosen, True) if read_axis(axis, common_ndim(arrays) + 1, &chosen) else NotImplemented


def vstack(tup):
    cdef int ndim = common_ndim(tup)
    return join(tup, 0, ndim == 1) if ndim > 0 else NotImplemented


def hstack(tup):
    cdef int ndim = common_ndim(tup)
    return join(tup, ndim > 1, False) if ndim > 0 else NotImplemented


def column_stack(tup):
    cdef int ndim = common_ndim(tup)
    return join(tup, 1, ndim == 1) if ndim > 0 else NotImplemented


def roll(a, shift, axis=None):
    cdef npy_intp steps
    cdef int chosen = 0, ndim = common_ndim((a,))
    if not read_integer(shift, &steps) or ndim < 1:
        return NotImplemented
    if not (ndim == 1 if axis is None else read_axis(axis, ndim, &chosen)):
        return NotImplemented
    cdef npy_intp length = (<cnp.ndarray>a).shape[chosen]
    if length == 0:
        return NotImplemented
    steps = (steps % length + length) % length
    return join((slab(a, chosen, length - steps, steps), slab(a, chosen, 0, length - steps)), chosen, False)


def diff(a, *, axis=-1):
    cdef int chosen
    if not read_axis(axis, common_ndim((a,)), &chosen) or (<cnp.ndarray>a).shape[chosen] == 0:
        return NotImplemented
    cdef npy_intp length = (<cnp.ndarray>a).shape[chosen] - 1
    return compute(
        NOT_EQUAL if cnp.PyArray_ISBOOL(<cnp.ndarray>a) else SUBTRACT,
        slab(a, chosen, 1, length), slab(a, chosen, 0, length),
    )


cdef object reshaped(a, shape):
    """A view where there can be one, and otherwise a copy."""
    cdef npy_intp lengths[MAX_LOOP_DIMS]
    cdef npy_intp strides[MAX_LOOP_DIMS]
    cdef int axis, unknown = -1
    cdef cnp.PyArray_Dims wanted
    if not is_loop_array(a):
        return NotImplemented
    if type(shape) is not tuple:
        shape = (shape,)
    cdef int ndim = len(<tuple>shape)
    cdef npy_intp rest = cnp.PyArray_SIZE(<cnp.ndarray>a)
    if ndim > MAX_LOOP_DIMS or rest == 0:
        return NotImplemented
    for axis in range(ndim):
        if not read_integer((<tuple>shape)[axis], &lengths[axis]):
            return NotImplemented
        if lengths[axis] == -1 and unknown < 0:
            unknown = axis
        elif lengths[axis] <= 0 or rest % lengths[axis]:
            return NotImplemented
        else:
            rest //= lengths[axis]
    if unknown >= 0:
        lengths[unknown] = rest
    elif rest != 1:
        return NotImplemented
    if cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a):
        rest = cnp.PyArray_ITEMSIZE(<cnp.ndarray>a)
    elif (<cnp.ndarray>a).ndim == 1:
        rest = (<cnp.ndarray>a).strides[0]
    else:
        wanted.ptr, wanted.len = lengths, ndim
        return cnp.PyArray_Newshape(<cnp.ndarray>a, &wanted, cnp.NPY_CORDER)
    for axis in range(ndim - 1, -1, -1):
        strides[axis] = rest
        rest *= lengths[axis]
    return new_view(a, ndim, lengths, strides, (<cnp.ndarray>a).data)


def reshape(a, shape, /):
    return reshaped(a, shape)


def reshape_method(a, first, second=..., third=..., /):
    if second is ...:
        return reshaped(a, first)
    return reshaped(a, (first, second) if third is ... else (first, second, third))


def ravel(a):
    is_dense = is_exact_numpy(a) and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>a)
    return reshaped(a, (-1,)) if is_dense else flatten(a)
