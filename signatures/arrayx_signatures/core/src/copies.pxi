# Copies that every visible level follows. The writes themselves go through `store`.

cdef ndarray blank_like(ndarray array, bint scalar):
    """Uninitialised memory for a copy of `array`."""
    cdef ndarray blank
    if placement(array) is not None or not holds_numbers(array.view):
        blank = op_named("empty_like")(array)
        return wrap_view(blank.view, blank, True) if scalar else blank
    if cnp.PyArray_IS_C_CONTIGUOUS(array.view) or (descends(array.view, 0) and 0 not in array.strides):
        view = new_array(cnp.PyArray_TYPE(array.view), array.view.ndim, array.view.shape, NULL)
    else:
        view = new_like(array.view, cnp.NPY_KEEPORDER, NULL, 0)
    return wrap_memory(view, PRIVATE, scalar)


cpdef duplicate(ndarray array):
    cdef ndarray copied = blank_like(<ndarray>ordinary(array), type(array) is Scalar)
    store(copied, (), array, FILL)
    return derived(copied, array)


cpdef element_of(ndarray array):
    """The value of a 0-d array as a scalar, which later writes do not change."""
    if is_plain(array) and not (is_recording() and is_deferred(array)):
        return element_at(array, ())
    cdef ndarray element = blank_like(<ndarray>ordinary(array), True)
    store(element, (), array, FILL)
    return element


cdef object element_at(ndarray array, key):
    """NumPy's element of a plain array. A structured one is a view, and an object may be."""
    before_element(array)
    return (<object>array.view)[key]


cdef int before_element(ndarray array) except -1:
    before_read(array)
    if has_elements_that_alias(array.view):
        expose(array)
    if state.levels and cnp.PyArray_TYPE(array.view) == cnp.NPY_VOID and is_writable(array.view):
        announce_side_effect()  # a write through it would be one
    return 0
