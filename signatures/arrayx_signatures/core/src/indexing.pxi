# Basic indexing, done here because loops over elements and slices pay
# for every layer. Other keys, and every error, are left to the getitem and setitem rows.

cdef enum:
    MAX_FAST_DIMS = 16


cdef struct BasicIndex:
    char* data
    int ndim
    bint is_element
    npy_intp shape[MAX_FAST_DIMS]
    npy_intp strides[MAX_FAST_DIMS]


cdef inline void keep_axis(BasicIndex* chosen, npy_intp length, npy_intp stride) noexcept:
    chosen.shape[chosen.ndim] = length
    chosen.strides[chosen.ndim] = stride
    chosen.ndim += 1


cdef bint select(cnp.ndarray view, key, BasicIndex* chosen) except -1:
    """Work out where a basic, valid key points. False for any other key."""
    cdef PyObject* single = <PyObject*>key
    cdef PyObject** items = &single
    cdef Py_ssize_t count = 1, position, later, start, stop, step, length
    cdef int axis = 0, ndim = view.ndim, end
    cdef npy_intp index
    cdef bint seen_ellipsis = False
    if type(key) is tuple:
        items, count = tuple_items(key), len(<tuple>key)
    if ndim + count > MAX_FAST_DIMS:
        return False
    chosen.data, chosen.ndim = view.data, 0

    for position in range(count):
        if items[position] == <PyObject*>None:
            keep_axis(chosen, 1, 0)
        elif items[position] == <PyObject*>Ellipsis and not seen_ellipsis:
            seen_ellipsis, end = True, ndim
            for later in range(position + 1, count):
                end -= items[later] != <PyObject*>None
            while axis < end:
                keep_axis(chosen, view.shape[axis], view.strides[axis])
                axis += 1
        elif axis == ndim:
            return False
        elif read_integer(<object>items[position], &index):
            if index < 0:
                index += view.shape[axis]
            if not 0 <= index < view.shape[axis]:
                return False
            chosen.data += index * view.strides[axis]
            axis += 1
        elif type(<object>items[position]) is slice:
            try:
                PySlice_Unpack(<object>items[position], &start, &stop, &step)
            except (TypeError, ValueError):
                return False
            length = PySlice_AdjustIndices(view.shape[axis], &start, &stop, step)
            if length == 0:
                start, step = 0, 1
            chosen.data += start * view.strides[axis]
            keep_axis(chosen, length, step * view.strides[axis])
            axis += 1
        else:
            return False

    while axis < ndim:
        keep_axis(chosen, view.shape[axis], view.strides[axis])
        axis += 1
    chosen.is_element = chosen.ndim == 0 and not seen_ellipsis
    return True


cdef inline object selected_view(cnp.ndarray view, BasicIndex* chosen):
    return new_view(view, chosen.ndim, chosen.shape, chosen.strides, chosen.data)


cdef inline object get_item(ndarray array, key):
    if has_standard(array, key):
        return to_standard(get_ordinary_item(<ndarray>ordinary(array), ordinary_key(key)))
    return get_ordinary_item(array, key)


cdef object get_ordinary_item(ndarray array, key):
    cdef BasicIndex chosen
    if state.claims and array.view.ndim == 0 and type(key) is tuple and not key and is_deferred(array):
        return array if type(array) is Scalar else element_of(array)
    if type(array) is ndarray and select(array.view, key, &chosen):
        if not chosen.is_element:
            return wrap_view(selected_view(array.view, &chosen), array)
        if not is_plain(array):
            level = level_of(array, None)
            if level is not None and (element := level.try_element(array, chosen.data)) is not NotImplemented:
                return element
            return element_of(wrap_view(selected_view(array.view, &chosen), array))
        if not holds_numbers(array.view):
            return element_at(array, key)
        if state.claims:
            before_read(array)
        return new_scalar(cnp.PyArray_TYPE(array.view), chosen.data)
    if state.levels and type(array) is ndarray and is_plain_gather(array, key):
        return op_named("gather")(array, *(key if type(key) is tuple else (key,)))
    cdef PyObject* args[2]
    args[:] = [<PyObject*>array, <PyObject*>key]
    cdef Call call = new_call(args, 2, NULL)
    if is_witnessed():
        return call_witnessed(op_named("getitem"), &call)
    return run_op(op_named("getitem"), &call, True)


cdef int set_item(ndarray array, key, value) except -1:
    cdef BasicIndex chosen
    if has_standard(key, value):
        key = ordinary_key(key)
        if is_standard(value) and (<ndarray>value).stands_for_scalar:
            value = element_of(<ndarray>ordinary(value))
    if type(value) is Scalar and may_not_fit(<ndarray>value, array) and is_plain(<ndarray>value):
        value = element_at(<ndarray>value, ())
    if select(array.view, key, &chosen):
        if writes_are_watched() or is_awaited(array) or may_defer_write(&chosen, value) or not is_plain(array):
            if is_operand(value) and holds_numbers(array.view) and not (chosen.is_element and has_axes(value)):
                store(wrap_view(selected_view(array.view, &chosen), array), (), value, ASSIGN)
                return 0
            if chosen.is_element and cnp.PyArray_ISOBJECT(array.view):
                before_write(array)
                (<object>array.view)[key] = value
                return 0
        elif not chosen.is_element:
            if cnp.PyArray_ISNUMBER(array.view) and is_writable(array.view):
                target = selected_view(array.view, &chosen)
                if upper.assignment.apply(bare_operand(value), None, target) is not NotImplemented:
                    return 0
        elif store_number(array.view, chosen.data, value):
            return 0
        elif cnp.PyArray_ISNUMBER(array.view) and is_writable(array.view) and cnp.PyArray_IsAnyScalar(value):
            return pack(array.view.descr, chosen.data, value)
        elif cnp.PyArray_ISOBJECT(array.view) or cnp.PyArray_CheckAnyScalar(value):
            (<object>array.view)[key] = value
            return 0
    op_named("setitem")(array, key, value)
    return 0


cdef inline bint may_not_fit(ndarray scalar, ndarray array) noexcept:
    """Whether NumPy checks the scalar's value when it is assigned, as it does not an array's."""
    return cnp.PyArray_ISINTEGER(array.view) and not cnp.PyArray_CanCastSafely(
        cnp.PyArray_TYPE(scalar.view), cnp.PyArray_TYPE(array.view)
    )


cdef inline bint may_defer_write(BasicIndex* chosen, value) except -1:
    if not state.recorders:
        return False
    if state.total_recorders or (state.claims and is_deferred(value)):
        return True
    cdef npy_intp size = 1
    for axis in range(chosen.ndim):
        size *= chosen.shape[axis]
    return size >= LARGE


cdef inline bint has_axes(value) noexcept:
    if is_array(value):
        return (<ndarray>value).view.ndim > 0
    return is_exact_numpy(value) and (<cnp.ndarray>value).ndim > 0


cdef inline bint store_number(cnp.ndarray view, char* address, value) noexcept:
    cdef npy_intp integer
    cdef int kind = cnp.PyArray_TYPE(view)
    if not (holds_numbers(view) and is_writable(view)):
        return False
    if kind == cnp.NPY_DOUBLE and is_double(value):
        (<double*>address)[0] = PyFloat_AS_DOUBLE(value)
    elif kind == cnp.NPY_DOUBLE and read_integer(value, &integer):
        (<double*>address)[0] = <double>integer
    elif kind == cnp.NPY_INTP and read_integer(value, &integer):
        (<npy_intp*>address)[0] = integer
    elif kind == cnp.NPY_BOOL and type(value) is bool:
        (<cnp.npy_bool*>address)[0] = value is True
    else:
        return False
    return True


@cython.final
@cython.no_gc
@cython.freelist(8)
cdef class RowIterator:
    cdef ndarray array
    cdef Py_ssize_t position

    def __iter__(self):
        return self

    def __next__(self):
        if self.array.view.ndim == 0 or self.position >= self.array.view.shape[0]:
            raise StopIteration
        self.position += 1
        return get_item(self.array, self.position - 1)

    def __length_hint__(self):
        return max(len(self.array) - self.position, 0)
