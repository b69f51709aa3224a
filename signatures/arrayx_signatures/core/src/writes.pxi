# Writes, and what has to happen before one.

cdef Py_ssize_t saved_count = 0


cdef inline bint writes_are_watched() noexcept:
    """Whether a transform, on any thread, may need to hear of a write."""
    return saved_count or live_levels


@cython.final
@cython.no_gc
@cython.freelist(32)
@cython.auto_pickle(False)
cdef class Saved:
    """An array as it is now. It is copied only if its memory is about to change.

    The owner of the memory links these without owning them, so there is no cycle.
    """

    def __dealloc__(self):
        unlink(self)


cdef Saved save(ndarray array, Py_ssize_t depth):
    """Keep the present values of private memory, as the levels outside `depth` see them."""
    global saved_count
    cdef ndarray top = owner(array)
    cdef Saved saved = Saved.__new__(Saved)
    saved.array, saved.depth = array, depth
    saved.next, saved.link = top.saved, &top.saved
    if top.saved != NULL:
        (<Saved>top.saved).link = &saved.next
    top.saved = <PyObject*>saved
    saved_count += 1
    return saved


cdef inline void unlink(Saved saved) noexcept:
    global saved_count
    if saved.link != NULL:
        saved.link[0] = saved.next
        if saved.next != NULL:
            (<Saved>saved.next).link = saved.link
        saved.link = NULL
        saved_count -= 1


cdef int detach_saved(ndarray top) except -1:
    """Copy everything saved from this memory, overlapping the write or not.

    A view is copied at most once, which costs no more than the op that read it.
    """
    cdef Saved saved
    cdef dict copies = {}
    cdef Py_ssize_t before
    while top.saved != NULL:
        saved = <Saved>top.saved
        array = saved.array
        key = (<size_t>array.view.data, array.shape, array.strides, array.dtype, saved.depth, id(root_of(array)))
        if key not in copies:
            before = hide(saved.depth)
            try:
                copies[key] = duplicate(array), array
            finally:
                hide(before)
        unlink(saved)
        saved.array = copies[key][0]
    return 0


cdef inline int before_write(ndarray array) except -1:
    """For a write that is about to happen, unless a level takes it over."""
    if writes_are_watched():
        announce_write(array)
    if claim_count and level_of(array, None) is None:
        settle(array, True)
    return 0


cdef int announce_write(ndarray array) except -1:
    cdef ndarray top = owner(array)
    cdef Level level = None if this_thread.innermost == NULL else <Level>this_thread.innermost
    if top.saved != NULL:
        detach_saved(top)
    while level is not None:
        if top.birth < level.depth < this_thread.ceiling and level.before_old_write(array):
            break
        level = level.enclosing
    return 0


cdef int lend(ndarray array) except -1:
    """Note that code outside arrayx can now change this memory unseen."""
    cdef ndarray top = owner(array)
    if top.saved != NULL:
        detach_saved(top)
    if top.claims is not None:
        settle(top, True)
    top.birth = -clock
    return 0


cdef inline bint is_left_on_cpu(value, other) except -1:
    """Whether `value` stands for a number, which has yet to join `other` on its device."""
    return (
        devices_are_used and type(value) is Scalar and on_cpu(<ndarray>value)
        and is_array(other) and not on_cpu(<ndarray>other)
    )


cpdef store(ndarray target, tuple indices, value, int mode):
    """Write `value` to `target`, or to `target[indices]` if there are integer index arrays."""
    if is_left_on_cpu(value, target):
        value = ROWS["transfer"](value, device_name=target.device)
    if writes_are_watched():
        announce_write(target)
    cdef Level level = level_of(value, level_of(target, None))
    if indices:
        level = level_among(indices, level)
    if level is not None:
        return level.store(target, indices, value, mode)
    if recorder_count and not indices and is_worth_offering(value, None, target):
        if (<object>this_thread.recorder).store(target, value, mode) is not NotImplemented:
            return None
    if claim_count:
        settle(target, True)
    if not indices and placement(target) is None:
        if mode == ADD_TO:
            done = ADD.op.loops.apply(target.view, bare_operand(value), target.view)
        else:
            done = assignment.apply(bare_operand(value), None, target.view)
        if done is not NotImplemented:
            return None
    if type(target) is Scalar:  # NumPy would get its value, not its memory
        target = wrap_view(target.view, root_of(target))
    return ROWS["store"](target, value, *indices, mode=mode)


cdef ndarray blank_like(ndarray array, bint scalar):
    """Uninitialised memory for a copy of `array`."""
    if placement(array) is not None or not holds_numbers(array.view):
        return assemble_like(ROWS["empty_like"](array), scalar)
    if cnp.PyArray_IS_C_CONTIGUOUS(array.view):
        view = new_array(cnp.PyArray_TYPE(array.view), array.view.ndim, array.view.shape, NULL)
    else:
        view = new_like(array.view, cnp.NPY_KEEPORDER, NULL, 0)
    return wrap_scalar(view) if scalar else wrap_view(view, None)


cdef ndarray assemble_like(ndarray array, bint scalar):
    if not scalar:
        return array
    cdef ndarray element = wrap_scalar(array.view)
    element.root = root_of(array)
    return element


cpdef duplicate(ndarray array):
    """A copy that every visible level follows."""
    cdef ndarray copied = blank_like(array, type(array) is Scalar)
    store(copied, (), array, FILL)
    return copied


cpdef element_of(ndarray array):
    """The value of a 0-d array as a scalar, which later writes do not change."""
    if not (is_deferred(array) and this_thread.recorder != NULL) and is_plain(array):
        return (<object>array.view)[()]
    cdef ndarray element = blank_like(array, True)
    store(element, (), array, FILL)
    return element
