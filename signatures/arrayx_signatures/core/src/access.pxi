# Reaching an array's parts, and the guards on reading its data.

cdef inline bint may_have_storage(ndarray array) noexcept:
    """False for an ordinary CPU array or a view of one, which is all that most calls need to know."""
    if array.root is None:
        return array.storage is not None
    return array.storage is not None or array.root.storage is not None or array.root.root is not None


cdef inline bint is_plain(ndarray array) noexcept:
    """Whether it is on the CPU and no level sees it. NumPy may then have its view, past the gates."""
    return not may_have_storage(array) or (not is_tracked(array) and on_cpu(array))


cdef ndarray set_placement(ndarray array, placement):
    array.storage = Storage.__new__(Storage)
    array.storage.placement = placement
    state.placements += 1
    return array


cdef inline object placement(ndarray array):
    """Where a device array's memory is; None on the CPU."""
    cdef Storage storage = owner(array).storage
    return None if storage is None else storage.placement


cdef inline bint on_cpu(ndarray array) noexcept:
    return placement(array) is None


cdef bint has_chosen_place(value) noexcept:
    """Whether it is an array that could be on any device: not text, dates, records or a field."""
    if not is_array(value):
        return False
    cdef cnp.ndarray memory = owner(<ndarray>value).view
    if cnp.PyArray_ISNUMBER(memory):
        return cnp.PyArray_ISNOTSWAPPED(memory)
    return cnp.PyArray_ISUSERDEF(memory)


cdef inline bint is_bound_to_cpu(value) noexcept:
    return is_array(value) and not has_chosen_place(value)


cdef inline bint is_real(cnp.ndarray view) noexcept:
    return cnp.PyArray_ISNUMBER(view) and not cnp.PyArray_ISCOMPLEX(view)


cdef inline bint has_elements_that_alias(cnp.ndarray view) noexcept:
    """Whether NumPy may give an element as a view: a structured one, or an array among objects."""
    return cnp.PyArray_TYPE(view) == cnp.NPY_VOID or holds_objects(view)


cdef bint is_array(value) noexcept:
    return Py_TYPE(value) == <PyTypeObject*>ndarray or Py_TYPE(value) == <PyTypeObject*>Scalar


cdef object peek(ndarray array):
    """The values as a NumPy array, for uses that no derivative can flow through."""
    cdef Level level = batch_level_of(array) if may_have_storage(array) else None
    if level is not None:
        level.before_read(array)
    before_read(array)
    return array.view if on_cpu(array) else eagerly(placement(array).download, array.view)


cdef object read(ndarray array, str use):
    """The values as a NumPy array, for uses that would silently drop a derivative."""
    values = peek(array)
    if level_of(array, None) is not None and values.dtype.kind not in "biu":
        raise lost_derivative(use)
    return values


cdef object export(ndarray array, str use):
    """Like `read`, for a caller that may keep the result, or write to it."""
    values = read(array, use)
    if values is array.view:
        expose(array)
    return values


cdef object host_view(ndarray array, str use):
    """The array's own memory as a NumPy array, never a copy."""
    if not on_cpu(array):
        raise TypeError(f"{use} needs an array on the CPU, and this one is on {array.device}")
    return export(array, use)


cdef int set_host_attribute(ndarray array, str name, value, assign=setattr) except -1:
    if name == "shape" and not on_cpu(array) and type(array) is ndarray and level_of(array, None) is None:
        before_write(array)
        view = (<object>array.view).view()  # other arrays may share the present layout
        assign(view, name, value)
        array.view = view
        return 0
    view = host_view(array, f"setting {name}")
    before_write(array)
    assign(view, name, to_numpy(value))
    return 0


def quiet_setter(str name):
    """NumPy 2.5 deprecates setting `shape` and `dtype`, and has private methods that do not warn."""

    def assign(view, name, value):
        getattr(view, f"_set_{name}")(value)

    def setter(ndarray self not None, value, /):
        set_host_attribute(self, name, value, assign)

    return setter


cdef object show(ndarray array, as_text):
    cdef Level level = batch_level_of(array)
    return as_text(peek(array)) if level is None else level.describe(array)


# The parts of an array, for the Python half of the core and for the transforms.

def is_arrayx(value):
    """Whether `value` really is an arrayx array; isinstance also accepts NumPy's."""
    return is_array(value)


def is_special(value):
    """Whether `value` is an array that is tracked, deferred or on a device."""
    return is_deferred(value) or is_special_array(value)


def is_numpy_scalar(value):
    """Whether `value` really is one; isinstance also accepts ours."""
    return isinstance(value, cnp.generic)


def is_cheap_to_read(value):
    """Whether its values can be looked at with no flush, transfer or switch to a loop."""
    if not is_array(value):
        return True
    return on_cpu(<ndarray>value) and not is_deferred(value) and batch_level_of(<ndarray>value) is None


def layout_of(ndarray array not None):
    return array.view


def owner_of(ndarray array not None):
    return owner(array)


def placement_of(ndarray array not None):
    return placement(array)


def values_of(ndarray array not None):
    return peek(array)


def exported(ndarray array not None, str use):
    return export(array, use)
