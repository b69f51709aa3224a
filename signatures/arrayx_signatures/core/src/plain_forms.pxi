# The commonest forms of a few composites are one primitive. On a small tracked array, finding that
# out in the body would take longer than the rest of the call.

cdef object plain_reduction(Op op, tuple args, dict kwargs):
    """For `a, axis, keepdims=` on real numbers; NotImplemented for any other call."""
    if not (1 <= len(args) <= 2 and type(args[0]) is ndarray):
        return NotImplemented
    cdef cnp.ndarray view = (<ndarray>args[0]).view
    axis, keepdims = args[1] if len(args) == 2 else None, False
    if kwargs is not None:
        for name, value in kwargs.items():
            if name == "keepdims" and type(value) is bool:
                keepdims = value
            elif name == "axis" and len(args) == 1:
                axis = value
            else:
                return NotImplemented
    if not (holds_numbers(view) and cnp.PyArray_ISFLOAT(view)):
        return NotImplemented
    if axis is None:
        axes, count = tuple([one for one in range(view.ndim)]), cnp.PyArray_SIZE(view)
    elif type(axis) is int and -view.ndim <= axis < view.ndim:
        axes = (axis + view.ndim if axis < 0 else axis,)
        count = view.shape[<int>axes[0]]
    else:
        return NotImplemented
    result = level_of(args[0], None).process(op_named(op.reduction), args[:1], {"axes": axes, "keepdims": keepdims})
    return result / count if op.averages else result


cdef bint is_plain_gather(ndarray array, key) except -1:
    """Whether `array[key]` is a gather as it stands, with integer arrays for the leading axes."""
    if not is_tracked(array) or state.placements or (type(key) is tuple and not 0 < len(<tuple>key) <= array.view.ndim):
        return False
    for index in <tuple>key if type(key) is tuple else (key,):
        view = (<ndarray>index).view if type(index) is ndarray else index
        if not is_exact_numpy(view) or not cnp.PyArray_ISINTEGER(<cnp.ndarray>view) or (<cnp.ndarray>view).ndim == 0:
            return False
    return array.view.ndim > 0
