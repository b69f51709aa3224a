# Crossing to NumPy and back: unwrapping arguments and wrapping results.

cdef enum:
    MAX_NESTING = 64  # NumPy's limit on dimensions


cdef struct Survey:
    bint arrayx    # some argument is an arrayx array
    bint special   # one is tracked or on a device, so its view must not be used
    bint foreign   # one may override NumPy's functions
    bint duck      # one is a duck array; only noted while there can be special arrays
    bint too_deep
    bint device    # one is on a device
    bint placed    # one decides the result's device; only noted while a default device is set
    bint lends     # set by the caller: NumPy may keep the views that it is given


cdef inline Survey new_survey(bint lends=False) noexcept:
    return Survey(False, False, False, False, False, False, False, lends)


cdef inline int note(ndarray array, Survey* survey) except -1:
    survey.arrayx = True
    if default_device_users:
        survey.placed |= has_chosen_place(array)
    if not is_plain(array):
        survey.special = True
        survey.device |= not on_cpu(array)
    elif survey.lends:
        lend(array)
    return 0


cdef inline bint is_python_number(value) noexcept:
    return type(value) is float or type(value) is int or type(value) is bool


cdef inline object unwrap(value, Survey* survey, int depth):
    """`value` with NumPy's views in place of our arrays, inside lists and tuples too."""
    if type(value) is ndarray:
        note(<ndarray>value, survey)
        return (<ndarray>value).view
    if value is None or is_python_number(value):
        return value
    return unwrap_other(value, survey, depth)


cdef object unwrap_other(value, Survey* survey, int depth):
    if type(value) is list or type(value) is tuple:
        return unwrap_sequence(value, survey, depth)
    if isinstance(value, cnp.dtype) or type(value) is type:
        return value
    if is_double(value) or type(value) is complex or type(value) is str or type(value) is slice or is_exact_numpy(value):
        return value
    if type(value) is Scalar:
        note(<ndarray>value, survey)
        return (<ndarray>value).view[()]
    if value is ndarray:
        return numpy_ndarray
    if type(value) is flatiter:
        note((<flatiter>value).base, survey)
        return (<flatiter>value).position
    if type(value) is ufunc:
        return (<ufunc>value).reference
    if isinstance(value, (list, tuple)):
        # NumPy converts these itself, but it must never meet a special array that way.
        survey.foreign = True
        unwrap_sequence(list(value), survey, depth)
    elif not (cnp.PyArray_IsAnyScalar(value) or isinstance(value, (type, cnp.dtype))):
        survey.foreign = True
        if live_levels or devices_are_used:
            survey.duck |= <bint>duck_arrays().is_duck_type(type(value))
    return value


cdef object duck_module = None


cdef object duck_arrays():
    global duck_module
    if duck_module is None:
        duck_module = importlib.import_module("arrayx_signatures.core.duck_arrays")
    return duck_module


cdef object unwrap_sequence(sequence, Survey* survey, int depth):
    cdef list changed = None
    cdef Py_ssize_t position = 0
    if depth > MAX_NESTING:
        survey.too_deep = survey.foreign = True
    for item in sequence:
        if survey.too_deep:
            return sequence
        bare = unwrap(item, survey, depth + 1)
        if bare is not item:
            if changed is None:
                changed = list(sequence)
            changed[position] = bare
        position += 1
    if changed is None or survey.too_deep:
        return sequence
    return changed if type(sequence) is list else tuple(changed)


cdef object unwrap_plain(value):
    """Unwrap what is plain, and leave the rest to guard itself when NumPy converts it."""
    cdef Survey survey = new_survey(True)
    bare = unwrap(value, &survey, 0)
    return value if survey.special else bare


cdef dict unwrap_keywords(dict kwargs):
    return {name: unwrap_plain(value) for name, value in kwargs.items()}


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


cdef bint is_private(PyObject* result, Py_ssize_t our_references) noexcept:
    """Whether nothing else can reach the memory of an array that NumPy returned."""
    if reference_count(result) > our_references or not is_exact_numpy(<object>result):
        return False
    if cnp.PyArray_BASE(<cnp.ndarray>result) == NULL:
        return cnp.PyArray_CHKFLAGS(<cnp.ndarray>result, cnp.NPY_ARRAY_OWNDATA)
    return is_private(cnp.PyArray_BASE(<cnp.ndarray>result), 1)


cdef object adopt(result, PyObject** args, Py_ssize_t count, Py_ssize_t our_references=1):
    """Wrap what NumPy returned, keeping the identity and the ownership of arguments."""
    cdef Py_ssize_t position
    cdef ndarray root = None
    if is_exact_numpy(result):
        for position in range(count):
            arg = <object>args[position]
            if type(arg) is ndarray:
                if (<ndarray>arg).view is result:
                    return arg
                if root is None and is_view_of(<cnp.ndarray>result, <ndarray>arg):
                    root = root_of(<ndarray>arg)
            elif type(arg) is tuple:
                for item in <tuple>arg:
                    if type(item) is ndarray and (<ndarray>item).view is result:
                        return item
        if root is not None or is_private(<PyObject*>result, our_references):
            return wrap_view(result, root)
        root = wrap_view(result, None)
        root.birth = -clock
        return root
    if isinstance(result, tuple) or type(result) is list:
        return adopt_each(result, args, count, 0)
    return result


cdef object adopt_each(results, PyObject** args, Py_ssize_t count, int depth):
    cdef bint changed = False
    cdef list items = []
    for item in results:
        if is_exact_numpy(item):
            wrapped = adopt(item, args, count, 2)
        elif depth == 0 and (type(item) is list or type(item) is tuple):
            wrapped = adopt_each(item, args, count, 1)
        else:
            wrapped = item
        changed |= wrapped is not item
        items.append(wrapped)
    if not changed:
        return results
    if type(results) is list:
        return items
    return results._make(items) if hasattr(results, "_make") else tuple(items)


cdef inline object at_default_device(result, Survey* survey):
    """The result of a call on the CPU, moved if no operand had a say in its device."""
    if default_device_users and not survey.placed:
        return importlib.import_module("arrayx_signatures.core.mixed").to_default_device(result)
    return result


cpdef object wrap(result):
    """`result` with arrayx arrays in place of plain NumPy arrays, sharing their memory."""
    return adopt(result, NULL, 0)


def to_numpy(value):
    """`value` with NumPy's views in place of plain CPU arrays."""
    return unwrap_plain(value)


class ArrayLike:
    """Stands for a user's object whose `__array__` returns an arrayx array."""

    def __init__(self, original):
        self.original = original

    def __array__(self, *args, **kwargs):
        return numpy.asanyarray(unwrap_plain(self.original.__array__(*args, **kwargs)))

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
