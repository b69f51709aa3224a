# The tangent or the adjoint of one block of memory.

@cython.final
@cython.no_gc
@cython.freelist(64)
cdef class Shadow:
    """It holds whatever array it is given, and copies that only to write or index into it."""

    cdef Frame frame
    cdef readonly object value  # None stands for zeros
    cdef readonly bint owned    # whether nothing else refers to the value

    def __init__(self, Frame frame not None, value=None):
        self.frame, self.value = frame, value

    cdef ndarray laid_out(self, bint writing):
        """The value, in the layout that places refer to."""
        if type(self.value) is ndarray and (self.owned or not writing):
            if self.frame.shadow.matches((<ndarray>self.value).view):
                return <ndarray>self.value
        dense, value = blank_shadow(self.frame), self.value
        store(dense, (), 0 if value is None else value, FILL)
        if self.value is not value:  # another thread was first, and may have written to its copy
            return self.laid_out(writing)
        self.value, self.owned = dense, True
        return dense

    cpdef read(self, Place place):
        """The part at `place`, which may change with the next write. None if it is all zeros."""
        if self.value is None or place is None:
            return self.value
        return view_at(self.laid_out(False), place.offset, place)

    cpdef ndarray writable(self, Place place):
        dense = self.laid_out(True)
        return dense if place is None else view_at(dense, place.offset, place)

    cdef bint add(self, Place place, term, bint fresh) except -1:
        """Add a term of the right shape and dtype, and say whether it is kept as it is."""
        if place is not None:
            if not place.is_distinct():
                add_to_overlapping(self, place, term)
            elif self.value is None and is_rearrangement(place, self.frame.shadow):
                return self.start_from(place, term)
            else:
                store(self.writable(place), (), term, ADD_TO)
        elif self.value is None:
            self.value, self.owned = term, fresh
            return True
        elif self.frame.memory.ndim == 0:
            self.value, self.owned = ax.add(self.value, term), False
        elif self.owned:
            store(<ndarray>self.value, (), term, ADD_TO)
        elif fresh:
            store(<ndarray>term, (), self.value, ADD_TO)
            self.value, self.owned = term, True
        else:
            self.value, self.owned = ax.add(self.value, term), True
        return False

    cdef bint start_from(self, Place place, term) except -1:
        """Take a first term that covers the whole block, as after a reshape, with no zeros to add to."""
        if type(term) is ndarray and place.offset == 0 and place.matches((<ndarray>term).view):
            self.value, self.owned = view_at(<ndarray>term, 0, self.frame.shadow), False
            return True
        dense = blank_shadow(self.frame)
        store(view_at(dense, place.offset, place), (), term, FILL)
        self.value, self.owned = dense, True
        return False


cdef inline bint is_rearrangement(Place part, Place whole) except -1:
    return part.size() == whole.size() > 1 and same_dtype(part.dtype, whole.dtype)


cdef inline Shadow new_shadow(Frame frame):
    cdef Shadow shadow = Shadow.__new__(Shadow)
    shadow.frame = frame
    return shadow


cdef ndarray blank_shadow(Frame frame):
    cdef Place place = frame.shadow
    cdef int kind = place.dtype.type_num
    if frame.device is None and kind <= cnp.NPY_CDOUBLE and kind != cnp.NPY_LONGDOUBLE and place.dtype.isnative:
        strides = NULL if place is frame.memory else place.strides
        return wrap_memory(new_array(kind, place.ndim, place.shape, strides), PRIVATE)
    return view_at(ax.empty(place.size(), place.dtype, device=frame.device or "cpu"), 0, place)


cdef int add_to_overlapping(Shadow shadow, Place place, term) except -1:
    """Add through a broadcast or a sliding window, in which an element appears many times."""
    cdef Place distinct = new_place(place.offset, place.ndim, place.shape, place.strides, place.dtype)
    cdef int axis, shortest = -1
    repeated = tuple([axis for axis in range(place.ndim) if place.strides[axis] == 0])
    if repeated:
        term = fit_dtype(wide_sum(term, repeated, True), place.dtype)
    for axis in range(place.ndim):
        if place.strides[axis] == 0:
            distinct.shape[axis] = 1
        elif place.shape[axis] > 1 and (shortest < 0 or place.shape[axis] < place.shape[shortest]):
            shortest = axis
    if distinct.is_distinct() or shortest < 0:
        store(shadow.writable(distinct), (), term, ADD_TO)
        return 0
    if is_half(term) and term.size:
        return add_by_position(shadow, distinct, term)
    distinct.shape[shortest] = 1
    for index in range(place.shape[shortest]):
        distinct.offset = place.offset + <npy_intp>index * place.strides[shortest]
        shadow.add(distinct, term[(slice(None),) * shortest + (slice(index, index + 1),)], False)
    return 0


cdef int add_by_position(Shadow shadow, Place place, term) except -1:
    """Add each element at its position in the stretch of memory that `place` spans."""
    cdef npy_intp step = place.dtype.itemsize, before = 0, length = 1, reach
    cdef int axis
    positions = 0
    for axis in range(place.ndim):
        reach = (place.shape[axis] - 1) * place.strides[axis] // step
        before, length = before - min(reach, 0), length + max(reach, -reach)
        along = counting(place.shape[axis], term.device) * (place.strides[axis] // step)
        positions = positions + along.reshape((-1,) + (1,) * (place.ndim - 1 - axis))
    span = new_place(place.offset - before * step, 1, &length, &step, place.dtype)
    return add_at(shadow.writable(span), (ax.asarray(positions + before, device=term.device),), term)


cdef inline bint is_half(term) except -1:
    return ((<ndarray>term).view.descr if is_array(term) else term.dtype).itemsize == 2


cdef object wide_sum(term, tuple axes, bint keepdims):
    """In single precision at least: a running total in bfloat16 stops growing at 256 terms."""
    return ax.reduce_sum(term.astype(numpy.float32) if is_half(term) else term, axes=axes, keepdims=keepdims)


cdef int add_at(ndarray adjoint, tuple indices, values) except -1:
    """The terms of a repeated index are added up as in `wide_sum`."""
    if add_few_at(adjoint, indices, values):
        return 0
    if not is_half(adjoint):
        store(adjoint, indices, values, ADD_TO)
        return 0
    totals = ax.empty(adjoint.shape, numpy.float32, device=adjoint.device)  # used only at the indices
    store(totals, indices, ax.gather(adjoint, *indices).astype(numpy.float32), ASSIGN)
    store(totals, indices, values.astype(numpy.float32), ADD_TO)
    store(adjoint, indices, ax.gather(totals, *indices).astype(adjoint.dtype), ASSIGN)
    return 0


cdef object fit(term, Place place):
    """Undo broadcasting and promotion, or redo them, to get the shape and dtype of `place`."""
    cdef int ndim = 0, axis, extra
    cdef npy_intp* shape = NULL
    if not is_array(term) and not isinstance(term, cnp.generic):
        term = wrap(numpy.asarray(term))
    if is_array(term):
        ndim, shape = (<ndarray>term).view.ndim, (<ndarray>term).view.shape
    if ndim != place.ndim or not cnp.PyArray_CompareLists(shape, place.shape, ndim):
        extra = ndim - place.ndim
        axes = tuple([
            axis for axis in range(ndim)
            if axis < extra or (place.shape[axis - extra] == 1 and shape[axis] != 1)
        ])
        if len(axes) > max(extra, 0):
            term = wide_sum(term, axes, True)
            term = term[(0,) * extra] if extra > 0 else term
        elif axes:
            term = wide_sum(term, axes, False)
        return spread(fit_dtype(term, place.dtype), place)
    return fit_dtype(term, place.dtype)


cdef inline object fit_dtype(term, cnp.dtype dtype):
    found = (<ndarray>term).view.descr if is_array(term) else term.dtype
    if same_dtype(found, dtype):
        return term
    return (term.real if found.kind == "c" and dtype.kind != "c" else term).astype(dtype)


cdef object spread(term, Place place):
    """Broadcast to the shape of `place`."""
    cdef npy_intp strides[MAX_DIMS]
    cdef int axis, missing
    cdef bint grows = False
    if place.ndim == 0:
        return term
    cdef ndarray array = <ndarray>term if is_array(term) else wrap(numpy.asarray(term))
    missing = place.ndim - array.view.ndim
    for axis in range(place.ndim):
        if axis >= missing and array.view.shape[axis - missing] == place.shape[axis]:
            strides[axis] = array.view.strides[axis - missing]
        elif axis < missing or array.view.shape[axis - missing] == 1:
            strides[axis], grows = 0, True
        else:
            raise ValueError(f"a derivative of shape {term.shape} does not fit shape {place.lengths()}")
    if not grows:
        return term
    return wrap_view(new_view(array.view, place.ndim, place.shape, strides, array.view.data), array)


def fit_like(term, ndarray like not None):
    return fit(term, place_like(like.view, 0))
