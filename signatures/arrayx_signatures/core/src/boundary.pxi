# Crossing to NumPy and back: unwrapping arguments and wrapping results.
#
# NumPy gets bare views, so the memory stays private only if NumPy cannot keep one. An argument
# or a result that is not known to be harmless exposes every array in the call.

cdef enum Purpose:
    TO_LOOK    # only the summary is wanted, and the values may be missing
    TO_READ    # NumPy will read the views during the call
    TO_EXPOSE  # and may keep them


cdef struct Summary:
    # What is among some arguments.
    Purpose purpose
    bint arrayx     # one of our arrays
    bint tracked    # one that a visible level follows
    bint on_device
    bint on_cpu
    bint deferred   # one that is plain, but has no values yet
    bint placed     # one that decides the result's device; only noted if there may be a default
    bint flat       # a flatiter, which NumPy converts with no copy even when it means to make one
    bint numpy      # one of NumPy's arrays
    bint unknown    # an object that may override NumPy's functions, or be called back
    bint duck       # a duck array; only noted while there can be special arrays
    bint objects    # an array of Python objects
    bint too_deep


cdef inline Summary new_summary(Purpose purpose) noexcept:
    cdef Summary found
    memset(&found, 0, sizeof(Summary))
    found.purpose = purpose
    return found


cdef inline bint has_special(Summary* found) noexcept:
    """Whether NumPy must not be given the views."""
    return found.tracked or found.on_device


cdef inline bint may_keep_views(Summary* found) noexcept:
    return found.arrayx and (found.unknown or found.objects or found.flat)


cdef inline int note(ndarray array, Summary* found) except -1:
    found.arrayx = True
    if holds_objects(array.view):
        found.objects = True
    if state.default_devices and has_chosen_place(array):
        found.placed = True
    if may_have_storage(array) and note_special(array, found):
        return 0
    found.on_cpu = True
    if found.purpose == TO_EXPOSE:
        expose(array)
    elif state.claims and found.purpose == TO_READ:
        before_read(array)
    elif state.claims and is_deferred(array):
        found.deferred = True
    return 0


cdef inline bint note_special(ndarray array, Summary* found) noexcept:
    cdef bint is_followed = is_tracked(array)
    if not on_cpu(array):
        found.on_device = True
    elif is_followed:
        found.on_cpu = True
    else:
        return False
    if is_followed:
        found.tracked = True
    return True


cdef inline bint is_python_number(value) noexcept:
    return type(value) is float or type(value) is int or type(value) is bool


cdef inline object unwrap(value, Summary* found, int depth):
    """`value` with NumPy's views in place of our arrays, inside lists and tuples too."""
    if type(value) is ndarray:
        note(<ndarray>value, found)
        return (<ndarray>value).view
    if value is None or is_python_number(value):
        return value
    return unwrap_other(value, found, depth)


cdef object NO_VALUE = internals.NO_VALUE


cdef object unwrap_other(value, Summary* found, int depth):
    if type(value) is list or type(value) is tuple:
        return unwrap_sequence(value, found, depth)
    if isinstance(value, cnp.dtype) or type(value) is type:
        return value
    if is_double(value) or type(value) is complex or type(value) is str or type(value) is slice:
        return value
    if is_exact_numpy(value):
        found.numpy = True
        if holds_objects(value):
            found.objects = True
        return value
    if type(value) is Scalar:
        note(<ndarray>value, found)
        is_there = not (has_special(found) or found.deferred)
        return (<ndarray>value).view[()] if is_there else (<ndarray>value).view
    if value is ndarray:
        return numpy_ndarray
    if type(value) is flatiter:
        found.flat = True
        note((<flatiter>value).base, found)
        return (<flatiter>value).position
    if type(value) is ufunc:
        return value.reference
    if value is Ellipsis or value is NO_VALUE or type(value) is range:
        return value
    if isinstance(value, (list, tuple)):
        # NumPy converts these itself, but it must never meet a special array that way.
        found.unknown = True
        unwrap_sequence(list(value), found, depth)
    elif not (cnp.PyArray_IsAnyScalar(value) or isinstance(value, (type, cnp.dtype))):
        found.unknown = True
        if (state.levels or state.placements) and upper.duck_arrays.is_duck_type(type(value)):
            found.duck = True
    return value


cdef object unwrap_sequence(sequence, Summary* found, int depth):
    cdef list changed = None
    cdef Py_ssize_t position = 0
    if depth > MAX_DIMS:
        found.too_deep = found.unknown = True
    for item in sequence:
        if found.too_deep:
            return sequence
        bare = unwrap(item, found, depth + 1)
        if bare is not item:
            if changed is None:
                changed = list(sequence)
            changed[position] = bare
        position += 1
    if changed is None or found.too_deep:
        return sequence
    return changed if type(sequence) is list else tuple(changed)


cdef int pass_gate(PyObject** args, Py_ssize_t count, Purpose purpose) except -1:
    """Get every plain array among the arguments ready for that purpose."""
    cdef Summary found = new_summary(purpose)
    for position in range(count):
        unwrap(<object>args[position], &found, 0)
    return 0


cpdef object to_numpy(value):
    """`value` with NumPy's views in place of plain CPU arrays, for code that may keep them.

    If any array in it is special it stays as it is, to guard itself when NumPy converts it.
    """
    cdef Summary found = new_summary(TO_EXPOSE)
    bare = unwrap(as_scalar(value), &found, 0)
    return value if has_special(&found) else bare


cdef dict keywords_to_numpy(dict kwargs):
    return {name: to_numpy(value) for name, value in kwargs.items()}


cpdef list arrays_in(values):
    """Our arrays among some values, inside lists and tuples too."""
    return collect_leaves(values, [], only_arrays=True, depth=0)


def leaves_in(values):
    """Whatever among some values is not a list or a tuple, inside those too."""
    return collect_leaves(values, [], only_arrays=False, depth=0)


cdef list collect_leaves(values, list leaves, bint only_arrays, int depth):
    if depth > MAX_DIMS + 2:  # the arguments, and a list of arrays, may be around the deepest
        raise ValueError("a list is nested more deeply than an array can be, or contains itself")
    for value in values:
        if is_array(value):
            leaves.append(value)
        elif isinstance(value, (list, tuple)):
            collect_leaves(value, leaves, only_arrays, depth + 1)
        elif not only_arrays:
            leaves.append(value)
    return leaves


# Results

cdef bint is_view_of(cnp.ndarray result, ndarray array) noexcept:
    cdef PyObject* base = cnp.PyArray_BASE(result)
    cdef char* low
    cdef char* high
    if base == NULL:
        return False
    if base == <PyObject*>array.view or base == cnp.PyArray_BASE(array.view):
        return True
    memory_bounds(array.view, &low, &high)
    return low <= result.data < high


cdef inline bint is_self_contained(result) noexcept:
    """Whether a result is of a kind that can hold no array, and is a view of none."""
    if is_double(result) or result is None or result is NotImplemented or cnp.PyArray_IsPythonScalar(result):
        return True
    if isinstance(result, cnp.generic):
        return not isinstance(result, cnp.flexible)  # text is among Python's scalars
    return isinstance(result, cnp.dtype)


cdef int expose_behind(result, PyObject** args, Py_ssize_t count) except -1:
    """Expose whichever arguments a result that is not our own view may lead to."""
    cdef ndarray array
    if not is_exact_numpy(result) or holds_objects(result):
        return pass_gate(args, count, TO_EXPOSE)
    for position in range(count):
        if is_array(<object>args[position]) or isinstance(<object>args[position], (list, tuple)):
            for array in arrays_in((<object>args[position],)):
                if spans_meet(owner(array).view, <cnp.ndarray>result):
                    expose(array)
    return 0


cdef object wrap_result(result, PyObject** args, Py_ssize_t count, Py_ssize_t our_references=1):
    """Wrap what NumPy returned, keeping the identity and the ownership of arguments."""
    cdef Py_ssize_t position
    cdef ndarray source = None
    if not is_exact_numpy(result):
        if isinstance(result, tuple) or type(result) is list:
            return wrap_each(result, args, count, 0)
        if not (is_self_contained(result) or is_array(result)):
            expose_behind(result, args, count)
        return result
    for position in range(count):
        arg = <object>args[position]
        if type(arg) is ndarray:
            if (<ndarray>arg).view is result:
                return arg
            if source is None and is_view_of(<cnp.ndarray>result, <ndarray>arg):
                source = <ndarray>arg
        elif type(arg) is tuple:
            for item in <tuple>arg:
                if type(item) is ndarray and (<ndarray>item).view is result:
                    return item
    if source is not None:
        return wrap_view(result, source)
    cdef bint is_new = is_unshared(<PyObject*>result, our_references)
    if holds_objects(result) or not is_new:
        expose_behind(result, args, count)
    if is_new:
        return wrap_memory(result, PRIVATE)
    if reference_count(<PyObject*>result) > our_references and (source := exporter_of(<cnp.ndarray>result)) is not None:
        return source  # it was an argument, which `asarray` leaves as it is
    return wrap_memory(result, sharing_of_outsider(result))


cdef ndarray exporter_of(cnp.ndarray layout):
    """The plain array `x` for which `layout` is `numpy.asarray(x)`, or None."""
    cdef PyObject* base = cnp.PyArray_BASE(layout)
    exporter = (<object>base).obj if base != NULL and type(<object>base) is memoryview else None
    if type(exporter) is ndarray and not (<ndarray>exporter).stands_for_scalar:
        if is_same_view(layout, (<ndarray>exporter).view) and is_plain(<ndarray>exporter):
            return <ndarray>exporter
    return None


cdef bint is_same_view(cnp.ndarray one, cnp.ndarray other) except -1:
    return (
        one.data == other.data and one.descr is other.descr and cnp.PyArray_SAMESHAPE(one, other)
        and cnp.PyArray_CompareLists(one.strides, other.strides, one.ndim)
        and is_writable(one) == is_writable(other)
    )


cdef object wrap_each(results, PyObject** args, Py_ssize_t count, int depth):
    cdef bint changed = False
    cdef list items = []
    for item in results:
        if type(item) is not list and type(item) is not tuple:
            wrapped = wrap_result(item, args, count, 2)
        elif depth == 0:
            wrapped = wrap_each(item, args, count, 1)
        else:
            wrapped = hand_over(item, args, count, 2)
        changed |= wrapped is not item
        items.append(wrapped)
    if not changed:
        return results
    if type(results) is list:
        return items
    return results._make(items) if hasattr(results, "_make") else tuple(items)


cdef object hand_over(result, PyObject** args, Py_ssize_t count, Py_ssize_t our_references=1):
    """Pass on what NumPy returned as it is, after exposing the arguments that it may lead to."""
    if isinstance(result, tuple) or type(result) is list:
        for item in result:
            hand_over(item, args, count, 2)
    elif is_exact_numpy(result):
        if holds_objects(result) or not is_unshared(<PyObject*>result, our_references):
            expose_behind(result, args, count)
    elif not (is_self_contained(result) or is_array(result)):
        expose_behind(result, args, count)
    return result


cpdef object wrap(result):
    """`result` with arrayx arrays in place of plain NumPy arrays, sharing their memory."""
    return wrap_result(result, NULL, 0)


class ArrayLike:
    """Stands for a user's object whose `__array__` returns an arrayx array."""

    def __init__(self, original):
        self.original = original

    def __array__(self, *args, **kwargs):
        return numpy.asanyarray(to_numpy(self.original.__array__(*args, **kwargs)))

    def __getattr__(self, name):
        return getattr(self.original, name)


cdef bint rejects_our_array(error) except -1:
    """Whether NumPy has refused what some object's `__array__` returned."""
    return "__array__ method not producing an array" in str(error)


cdef object shield_array_likes(value):
    if type(value) is list or type(value) is tuple:
        return type(value)([shield_array_likes(item) for item in value])
    is_array_like = hasattr(type(value), "__array__") and not isinstance(value, (cnp.ndarray, cnp.generic))
    return ArrayLike(value) if is_array_like else value
