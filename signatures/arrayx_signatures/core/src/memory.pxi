# Who else can reach an array's memory, and the three gates that keep the answer true.
#
# `grad` saves arrays without copying them, `jit` puts off reading and writing them, and `vmap`
# gives them a batch. Each is sound only if arrayx sees every access. So the array that owns a
# block has an `Ownership`, which all its views share:
#
#     arrayx allocates it  ->  PRIVATE  --expose-->  EXPOSED  <-  a NumPy array is wrapped
#                                                    FOREIGN  <-  anything else
#
#     before_read    runs what `jit` has put off
#     before_write   also copies the views that were saved, and tells the running transforms
#     expose         runs and copies all of that now, since later accesses will not be seen
#
# Nothing becomes private again. tests/core/test_aliases.py calls every row and method, and fails
# if one reaches an operand's memory past these gates.

cdef ndarray wrap_memory(layout, int sharing, bint scalar=False):
    """The owner of the memory behind `layout`."""
    cdef ndarray array = Scalar.__new__(Scalar) if scalar else ndarray.__new__(ndarray)
    array.view, array.memory.sharing = <cnp.ndarray>layout, sharing
    array.memory.created_at = array.memory.exposed_at = state.clock
    return array


cdef ndarray wrap_view(layout, ndarray source, bint scalar=False):
    """A view of the memory that `source` is in."""
    cdef ndarray array = Scalar.__new__(Scalar) if scalar else ndarray.__new__(ndarray)
    array.view, array.root = <cnp.ndarray>layout, root_of(source)
    return array


cdef int sharing_of_outsider(layout) except -1:
    """For memory that other code has a reference to: whether that code can also take it away."""
    keeper = layout
    while isinstance(keeper, cnp.ndarray) and cnp.PyArray_BASE(<cnp.ndarray>keeper) != NULL:
        keeper = <object>cnp.PyArray_BASE(<cnp.ndarray>keeper)
    if isinstance(keeper, cnp.ndarray):
        return EXPOSED if cnp.PyArray_CHKFLAGS(<cnp.ndarray>keeper, cnp.NPY_ARRAY_OWNDATA) else FOREIGN
    if type(keeper) is memoryview:
        keeper = keeper.obj
        if type(keeper) is bytearray:
            return EXPOSED  # it cannot be resized while a memoryview is open
    if is_array(keeper):
        return min(owner(<ndarray>keeper).memory.sharing, EXPOSED)
    return EXPOSED if type(keeper) is bytes else FOREIGN


cdef bint is_unshared(PyObject* layout, Py_ssize_t our_references) noexcept:
    """Whether nothing else can reach the memory of an array that NumPy returned."""
    if reference_count(layout) > our_references or not is_exact_numpy(<object>layout):
        return False
    if cnp.PyArray_BASE(<cnp.ndarray>layout) == NULL:
        return cnp.PyArray_CHKFLAGS(<cnp.ndarray>layout, cnp.NPY_ARRAY_OWNDATA)
    return is_unshared(cnp.PyArray_BASE(<cnp.ndarray>layout), 1)


# The gates

cpdef int before_read(ndarray array) except -1:
    """Make sure that the values are in memory."""
    return materialize(array, False, None) if state.claims else 0


cdef inline int before_write(ndarray array) except -1:
    """For a write that is about to happen, unless a level takes it over."""
    if writes_are_watched():
        announce_write(array)
    if state.claims and level_of(array, None) is None:
        materialize(array, True, None)
    return 0


cpdef int expose(ndarray array) except -1:
    """Note that code outside arrayx is being given a way to read or write this memory."""
    cdef ndarray top = owner(array)
    top.memory.sharing, top.memory.exposed_at = min(top.memory.sharing, EXPOSED), state.clock
    if top.memory.saved != NULL:
        detach_saved(top)
    if top.memory.claims != NULL:
        materialize(top, True, None)
    if state.recorders and holds_objects(array.view):
        distrust_exposed_memory()  # its elements may be NumPy's views of any of it
    return 0


cdef inline bint writes_are_watched() noexcept:
    """Whether a transform, on any thread, may need to hear of a write."""
    return state.saved or state.levels


cdef int announce_write(ndarray array) except -1:
    cdef ndarray top = owner(array)
    cdef Level level = innermost_of_thread()
    top.memory.writes += 1
    if level is not None and level.writing is top:
        level.own_writes += 1
    if top.memory.saved != NULL:
        detach_saved(top)
    while level is not None:
        if level.depth < this_thread.ceiling and predates(top, level.depth) and level.before_old_write(array):
            break
        level = level.enclosing
    return 0


# Copy on write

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


cdef Saved save(ndarray array):
    """Keep the present values of private memory, as the levels that are now visible see them."""
    cdef Ownership* memory = &owner(array).memory
    cdef Saved saved = Saved.__new__(Saved)
    saved.array, saved.ceiling = array, this_thread.ceiling
    saved.next, saved.link = memory.saved, &memory.saved
    if memory.saved != NULL:
        (<Saved>memory.saved).link = &saved.next
    memory.saved = <PyObject*>saved
    state.saved += 1
    return saved


cdef inline void unlink(Saved saved) noexcept:
    if saved.link != NULL:
        saved.link[0] = saved.next
        if saved.next != NULL:
            (<Saved>saved.next).link = saved.link
        saved.link = NULL
        state.saved -= 1


cdef int detach_saved(ndarray top) except -1:
    """Copy everything saved from this memory, overlapping the write or not.

    A view is copied at most once, which costs no more than the op that read it.
    """
    cdef Saved saved
    cdef dict copies = {}
    cdef Py_ssize_t before
    cdef bint suspends = this_thread.suspends
    while top.memory.saved != NULL:
        saved = <Saved>top.memory.saved
        array = saved.array
        key = (<size_t>array.view.data, array.shape, array.strides, array.dtype, saved.ceiling, id(root_of(array)))
        if key not in copies:
            before, this_thread.suspends = hide(saved.ceiling), False
            try:
                copies[key] = unobserved(duplicate, array), array
            finally:
                this_thread.suspends = suspends
                hide(before)
        if saved.link == NULL:
            copies.clear()  # another thread finished first, and may have begun its write
        else:
            unlink(saved)
            saved.array = copies[key][0]
    return 0


# Freeing

cdef enum:
    MAX_FREEING = 32

cdef list to_free_later = []


cdef int free_gradually(ndarray array) except -1:
    """Let go of what a dying array holds, with a bounded depth of calls.

    Memory from outside may be kept by another of our arrays, and so on in a chain of any length.
    """
    if this_thread.freeing >= MAX_FREEING:
        to_free_later.append((array.view, array.extras))
        return 0
    this_thread.freeing += 1
    array.view, array.extras = None, None
    while this_thread.freeing == 1 and to_free_later:
        to_free_later.pop()
    this_thread.freeing -= 1
    return 0


# For Python

def new_owner(cnp.ndarray layout not None, int sharing, placement=None, bint scalar=False):
    """An array that owns the memory behind `layout`, or on a device that of `placement`."""
    cdef ndarray array = wrap_memory(layout, sharing, scalar)
    return array if placement is None else set_placement(array, placement)


def view_of(ndarray source not None, cnp.ndarray layout not None):
    """Another view of the memory that `source` is in."""
    return wrap_view(layout, source)


def sharing_of(ndarray array not None):
    """PRIVATE, EXPOSED or FOREIGN."""
    return owner(array).memory.sharing
