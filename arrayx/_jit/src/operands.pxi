# The dtypes, shapes and memory of a deferred call, which are fixed when it is made.

cdef extern from "numpy/arrayobject.h":
    object tuple_of_lengths "PyArray_IntTupleFromIntp" (int count, npy_intp* lengths)


cdef extern from "reserving.h":
    object reserved_array(cnp.dtype dtype, int ndim, npy_intp* shape, npy_intp* strides)
    void note_range_is_written(size_t address)
    int start_reserving() except -1


start_reserving()


cdef enum:
    MAX_FUSED_DIMS = 16


cdef struct Shape:
    int ndim
    npy_intp size
    npy_intp lengths[MAX_FUSED_DIMS]


cdef object BOOL = numpy.dtype(bool)


cdef object latest_quiet_state = None


cdef inline int require_quiet_errors() except -1:
    global latest_quiet_state
    state = None if ERROR_STATE is None else get_value(ERROR_STATE)
    if state is None or state is not latest_quiet_state:
        if error_modes() is None:
            raise Declined
        latest_quiet_state = state
    return 0


cdef inline cnp.ndarray layout(value):
    """The NumPy array that has the shape and strides of an operand; None for a number."""
    if is_array(value):
        return (<ndarray>value).view
    return <cnp.ndarray>value if is_exact_numpy(value) else None


cdef bint is_same_view(value, ndarray array) except -1:
    if not (is_array(value) and owner(<ndarray>value) is owner(array)):
        return False
    cdef cnp.ndarray one = (<ndarray>value).view, other = array.view
    return (
        one.data == other.data and one.ndim == other.ndim and one.descr == other.descr
        and cnp.PyArray_CompareLists(one.shape, other.shape, one.ndim)
        and cnp.PyArray_CompareLists(one.strides, other.strides, one.ndim)
    )


cdef object as_view(cnp.ndarray array):
    """To compare with other views of its block."""
    return View(0, <npy_intp>array.data, (<object>array).shape, (<object>array).strides, array.descr)


cdef object type_of(value):
    """A dtype, or the name of a Python number's type."""
    cdef cnp.ndarray array = layout(value)
    if array is not None:
        return array.descr
    if type(value) is float or type(value) is int:
        return "float" if type(value) is float else "int"
    if type(value) is bool or isinstance(value, cnp.generic):
        return BOOL if type(value) is bool else value.dtype
    raise Declined


cdef tuple loop_of(op, tuple inputs):
    """The dtypes in which a ufunc reads its inputs, and that of its result."""
    loop = resolve(op, *[type_of(value) for value in inputs])
    if loop is None:
        raise Declined
    return <tuple>loop


cpdef str device_of(operands, str name, dtype):
    """Where a primitive would run, after the checks that all deferred calls share."""
    cdef cnp.ndarray array
    cdef str device = None
    unusual = () if dtype in DTYPES else (dtype,)
    for operand in operands:
        if (array := layout(operand)) is None:
            continue
        if array.ndim > MAX_FUSED_DIMS or cnp.PyArray_SIZE(array) == 0:
            raise Declined
        if array.descr not in DTYPES:
            unusual += (array.descr,)
        if not cnp.PyArray_CHKFLAGS(array, cnp.NPY_ARRAY_ALIGNED):
            raise Declined
        if is_array(operand):
            own = CPU if owner(<ndarray>operand).storage is None else operand.device
            if device is not None and device != own:
                raise Declined
            device = own
    require_quiet_errors()
    for kind in unusual:
        if not is_deferrable(kind, device):
            raise Declined
    # A fallback has to warn, or refuse, at its own line.
    if device is None or (device != CPU and not needs_no_host(device, name, dtype)):
        raise Declined
    return device


cdef int broadcast(operands, Shape* shape, int skipped=0) except -1:
    """The common shape, without the last `skipped` axes of each operand."""
    cdef cnp.ndarray array
    cdef int axis, place
    shape.ndim, shape.size = 0, 1
    for operand in operands:
        if (array := layout(operand)) is not None:
            shape.ndim = max(shape.ndim, array.ndim - skipped)
    for axis in range(shape.ndim):
        shape.lengths[axis] = 1
    for operand in operands:
        array = layout(operand)
        for axis in range(0 if array is None else array.ndim - skipped):
            place = shape.ndim - (array.ndim - skipped) + axis
            if shape.lengths[place] == 1:
                shape.lengths[place] = array.shape[axis]
                shape.size *= array.shape[axis]
            elif array.shape[axis] != 1 and array.shape[axis] != shape.lengths[place]:
                raise Declined
    return 0


cdef int product_shape(cnp.ndarray a, cnp.ndarray b, Shape* shape) except -1:
    if a is None or b is None or a.ndim == 0 or b.ndim == 0:
        raise Declined
    if a.shape[a.ndim - 1] != b.shape[max(b.ndim - 2, 0)] or not (descends(a, 2) and descends(b, 2)):
        raise Declined
    broadcast((a, b), shape, 2)
    if a.ndim > 1:
        add_axis(shape, a.shape[a.ndim - 2])
    if b.ndim > 1:
        add_axis(shape, b.shape[b.ndim - 1])
    return 0


cdef inline void add_axis(Shape* shape, npy_intp length) noexcept:
    shape.lengths[shape.ndim] = length
    shape.ndim += 1
    shape.size *= length


cdef ndarray new_result(str device, Shape* shape, cnp.dtype dtype, like, bint scalar_if_0d, bint is_kept=True):
    """Memory with NumPy's layout. Until it is computed, it takes up only addresses."""
    cdef npy_intp steps[MAX_FUSED_DIMS]
    cdef bint scalar = scalar_if_0d and shape.ndim == 0
    strides = None
    for operand in like:
        if is_array(operand) and not descends((<ndarray>operand).view, 0):
            layouts = [layout(x) for x in like if is_array(x)]
            strides = strides_like(tuple_of_lengths(shape.ndim, shape.lengths), dtype.itemsize, layouts)
            break
    if device != CPU:
        placement = Placement(device, None, shape.size * dtype.itemsize)
        lengths = tuple_of_lengths(shape.ndim, shape.lengths)
        return new_owner(numpy.ndarray(lengths, dtype, placement.phantom, 0, strides), PRIVATE, placement, scalar)
    for axis, stride in enumerate(strides or ()):
        steps[axis] = stride
    cdef npy_intp* chosen = NULL if strides is None else &steps[0]
    if is_kept or (view := reserved_array(dtype, shape.ndim, shape.lengths, chosen)) is None:
        view = new_array(dtype.type_num, shape.ndim, shape.lengths, chosen)
    return wrap_memory(view, PRIVATE, scalar)


cdef tuple new_reduced(str device, ndarray a, tuple axes, bint keepdims, dtype, bint in_c_order):
    """The result of a reduction, and a view of it that has the reduced axes."""
    cdef Shape shape
    cdef npy_intp lengths[MAX_FUSED_DIMS]
    cdef npy_intp strides[MAX_FUSED_DIMS]
    cdef int axis, position = 0
    shape.ndim, shape.size = 0, 1
    for axis in range(a.view.ndim):
        lengths[axis] = 1 if axis in axes else a.view.shape[axis]
        if keepdims or axis not in axes:
            strides[shape.ndim] = a.view.strides[axis]
            add_axis(&shape, lengths[axis])
    model = wrap_view(new_view(a.view, shape.ndim, shape.lengths, strides, a.view.data), a)
    cdef ndarray result = new_result(device, &shape, dtype, () if in_c_order else (model,), True)
    if keepdims:
        return result, result
    for axis in range(a.view.ndim):
        strides[axis] = 0 if axis in axes else result.view.strides[position]
        position += axis not in axes
    return result, wrap_view(new_view(result.view, a.view.ndim, lengths, strides, result.view.data), result)


cdef object as_scalar(value, cnp.dtype dtype):
    try:
        return (<object>dtype).type(value[()] if is_exact_numpy(value) else value)
    except (OverflowError, TypeError):  # bfloat16 takes no integer beyond int64
        raise Declined from None


cdef object as_assigned(value, dtype):
    """A number as assignment to an array of `dtype` would convert it."""
    if not issubclass(type(value), (int, float, numpy.integer, numpy.floating, numpy.bool, dtype.type)):
        raise Declined
    element = numpy.empty((), dtype)
    try:
        element[...] = value
    except (OverflowError, TypeError, ValueError):
        raise Declined from None
    return element
