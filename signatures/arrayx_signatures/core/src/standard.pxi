# The arrays of `arrayx.array_api`. That standard has no scalars, so whatever is computed or indexed
# from one of its arrays is another of them, where NumPy's rules would give a scalar.
#
# Such an array has the flag `is_standard`. A call swaps each one for an ordinary array on the same
# memory, runs as usual, and flags its results. So bodies, levels and planners keep NumPy's rules.
# A result that would have been a scalar also has `stands_for_scalar`, and still serves as a number.

cdef enum Scalars:
    STAND_INS    # a number becomes a 0-d array that stands for a scalar
    TRUE_ARRAYS  # anything becomes an array, which `+=` changes in place


cdef inline bint is_standard(value) noexcept:
    return type(value) is ndarray and (<ndarray>value).is_standard


cdef inline bint acts_as_scalar(ndarray array) noexcept:
    return type(array) is Scalar or array.stands_for_scalar


# Operands

cdef inline bint has_standard(first, second) noexcept:
    return state.standard_arrays and (holds_standard(first, 0) or holds_standard(second, 0))


cdef inline bint holds_standard(value, int depth) noexcept:
    if type(value) is tuple or type(value) is list:
        return any_standard(tuple_items(value), len(value), depth + 1)
    return is_standard(value)


cdef bint any_standard(PyObject** values, Py_ssize_t count, int depth) noexcept:
    cdef Py_ssize_t position
    if depth > MAX_DIMS:
        return True  # it may contain itself, and this ends the search
    for position in range(count):
        if holds_standard(<object>values[position], depth):
            return True
    return False


cpdef object ordinary(value):
    """An array on the same memory that follows NumPy's rules, if `value` is the standard's."""
    return wrap_view((<ndarray>value).view, <ndarray>value) if is_standard(value) else value


cdef inline object as_scalar(value):
    """The `Scalar` that an array stands for, on the same memory; anything else as it is."""
    if is_standard(value) and (<ndarray>value).stands_for_scalar:
        return wrap_view((<ndarray>value).view, <ndarray>value, True)
    return value


cdef inline object ordinary_operand(value, bint meets_a_device):
    """A stand-in on the CPU goes to the device of the other operands, as its scalar would."""
    return ordinary(as_scalar(value) if meets_a_device and not is_on_a_device(value) else value)


cdef inline bint is_on_a_device(value) noexcept:
    return state.placements and is_array(value) and not on_cpu(<ndarray>value)


cdef object ordinary_key(key):
    """A stand-in must index as its scalar does: a 0-d array would select a copy, not a view."""
    if type(key) is tuple:
        return tuple([part if type(part) is tuple else ordinary_key(part) for part in <tuple>key])
    if is_standard(key) and (<ndarray>key).stands_for_scalar:
        return element_of(<ndarray>ordinary(key))
    return ordinary(key)


@cython.final
cdef class Swaps:
    """The ordinary arrays that one call gets, and the caller's arrays that they replace."""

    cdef list aliases, originals
    cdef bint meets_a_device, too_deep

    def __cinit__(self):
        self.aliases, self.originals = [], []

    cdef int look_at(self, value) except -1:
        cdef Summary found = new_summary(TO_LOOK)
        if state.placements:
            unwrap(value, &found, 0)
            self.meets_a_device |= found.on_device
        return 0

    cdef object swap(self, value, int depth):
        cdef Py_ssize_t position
        if is_standard(value):
            for position in range(min(len(self.originals), FEW_ARGUMENTS)):
                if self.originals[position] is value:
                    return self.aliases[position]
            self.originals.append(value)
            self.aliases.append(alias := ordinary_operand(value, self.meets_a_device))
            return alias
        self.too_deep |= depth > MAX_DIMS
        if self.too_deep or not holds_standard(value, depth):
            return value
        items = [self.swap(item, depth + 1) for item in value]
        return value if self.too_deep else items if type(value) is list else tuple(items)

    cdef object original_of(self, result):
        """The caller's array, if the call has returned what it got for one; else None."""
        cdef Py_ssize_t position
        for position in range(len(self.aliases)):
            if self.aliases[position] is result:
                return self.originals[position]
        return None


# Results

cdef object to_standard(result, Scalars scalars=STAND_INS, Swaps swaps=None, kept=(), Py_ssize_t our_references=1):
    """What a call has returned, as the standard's arrays. Those in `kept` stay as they are.

    An array that others refer to may be the user's, so the flag goes on a view of it.
    """
    cdef ndarray array
    cdef bint is_ours = reference_count(<PyObject*>result) <= our_references
    if type(result) is list or isinstance(result, tuple):
        parts = [to_standard(part, scalars, swaps, kept, 2 * is_ours) for part in result]
        return parts if type(result) is list else getattr(result, "_make", tuple)(parts)
    if not is_ours:
        if swaps is not None and (original := swaps.original_of(result)) is not None:
            return original
        if type(result) is not Scalar and is_among(result, kept):
            return result
    if type(result) is ndarray:
        if (<ndarray>result).is_standard:
            return result
        array = <ndarray>result if is_ours else wrap_view((<ndarray>result).view, <ndarray>result)
    elif type(result) is Scalar:
        # The array can be written to, which must not change a scalar that others hold.
        array = <ndarray>result
        if not is_ours or (array.root is not None and reference_count(<PyObject*>array.root) > 1):
            array = duplicate(array)
        array = wrap_view(array.view, array)
        array.stands_for_scalar = scalars == STAND_INS
    elif is_number_scalar(result):
        array = wrap_memory(cnp.PyArray_FROM_O(result), PRIVATE)
        array.stands_for_scalar = scalars == STAND_INS
    elif scalars == TRUE_ARRAYS and not (isinstance(result, cnp.ndarray) and hasattr(result, "mask")):
        return to_standard(wrap(numpy.asarray(result)))
    else:
        return result
    array.is_standard = state.standard_arrays = True
    return array


cdef bint is_among(result, values) except -1:
    for value in values:
        if value is result:
            return True
        if type(value) is tuple:  # as `out` may be
            for part in <tuple>value:
                if part is result:
                    return True
    return False


cdef inline bint is_number_scalar(value) except -1:
    """Whether it is NumPy's scalar of a dtype that a device could hold, so not a date or text."""
    if is_double(value):
        return type(value) is not float
    if not isinstance(value, cnp.generic):
        return False
    cdef int kind = (<cnp.dtype>value.dtype).type_num
    return cnp.PyTypeNum_ISNUMBER(kind) or cnp.PyTypeNum_ISUSERDEF(kind)


cdef inline object derived(result, ndarray source):
    """A new view or copy of `source`, in its namespace. A scalar's is a scalar."""
    if source.is_standard and type(result) is ndarray:
        (<ndarray>result).is_standard = True
        (<ndarray>result).stands_for_scalar = source.stands_for_scalar and (<ndarray>result).view.ndim == 0
    return result


def in_namespace_of(source, result):
    """For a transform: `result` as the standard's, if it was computed from one of its arrays."""
    return to_standard(result, STAND_INS, None, (), 0) if is_standard(source) else result


# Calls

cdef object call_with_standard(Op op, Call* call):
    cdef Swaps swaps = Swaps.__new__(Swaps)
    cdef Py_ssize_t position
    cdef list given = []
    for position in range(call.total):
        swaps.look_at(<object>call.args[position])
    for position in range(call.total):
        value = <object>call.args[position]
        if op.inspects and call.total == 1:  # such as `isscalar`
            value = as_scalar(value)
        # A callback's arguments, and a list that is to be shuffled, must arrive as themselves.
        is_untouched = op.passes_on <= position < call.count or (op.writes and type(value) is list)
        given.append(value if is_untouched else swaps.swap(value, 0))
    cdef Call swapped = new_call(tuple_items(given), call.count, call.keywords)
    result = enter_ufunc(<ufunc>op, &swapped) if type(op) is ufunc else enter_op(op, &swapped)
    if not op.wraps_result:
        return result
    result = to_standard(result, STAND_INS, swaps, given)
    if type(op) is Method and call.count and is_standard(<object>call.args[0]):
        if (<ndarray>call.args[0]).stands_for_scalar and reference_count(<PyObject*>result) == 1:
            return derived(result, <ndarray>call.args[0])
    return result


def call_as_standard(function, tuple args, dict kwargs):
    """Call a function of `arrayx.array_api`, whose results are the standard's whatever it is given."""
    cdef Swaps swaps = Swaps.__new__(Swaps)
    if isinstance(function, Op):  # as it is in `arrayx`, where it may give a scalar or Python's value
        return to_standard(function(*args, **kwargs), STAND_INS, None, (kwargs.get("out"),))
    swaps.look_at((args, tuple(kwargs.values())))
    args = tuple([swaps.swap(value, 0) for value in args])
    kwargs = {name: swaps.swap(value, 0) for name, value in kwargs.items()}
    return to_standard(function(*args, **kwargs), TRUE_ARRAYS, swaps, (kwargs.get("out"),))


# What lets a stand-in serve as a number

cdef tuple SCALAR_ATTRIBUTES = ("is_integer", "as_integer_ratio", "numerator", "denominator", "bit_count", "__conform__")


@cython.final
cdef class ScalarAttribute:
    """One of `Scalar`'s attributes, which an array has only if it stands for a scalar."""

    cdef str name

    def __init__(self, name):
        self.name = name

    def __get__(self, instance, owner):
        if instance is None:
            return self
        if not (<ndarray?>instance).stands_for_scalar:
            raise AttributeError(f"'arrayx.ndarray' object has no attribute {self.name!r}")
        return getattr(as_scalar(instance), self.name)


cdef add_scalar_attributes():
    for name in SCALAR_ATTRIBUTES:
        set_type_entry(ndarray, name, ScalarAttribute(name))


add_scalar_attributes()
