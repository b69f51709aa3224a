# Reaching an array's parts, and the guards on reading its data.

cdef inline bint is_plain(ndarray array) except -1:
    """Whether NumPy may work on the view directly: it is on the CPU, and no level sees it.

    If so, any values that were deferred are now there.
    """
    if array.storage is not None or not (array.root is None or (array.root.storage is None and array.root.root is None)):
        if placement(array) is not None or level_of(array, None) is not None:
            return False
    if claim_count:
        settle(array)
    return True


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


cdef ndarray wrap_view(view, ndarray root):
    cdef ndarray array = ndarray.__new__(ndarray)
    array.view, array.root, array.birth = <cnp.ndarray>view, root, clock
    return array


cdef ndarray wrap_scalar(view):
    cdef ndarray array = Scalar.__new__(Scalar)
    array.view, array.birth = <cnp.ndarray>view, clock
    return array


cdef bint is_array(value) noexcept:
    return Py_TYPE(value) == <PyTypeObject*>ndarray or Py_TYPE(value) == <PyTypeObject*>Scalar


cdef object peek(ndarray array):
    """The values as a NumPy array, for uses that no derivative can flow through."""
    if is_plain(array):
        return array.view
    cdef Level level = batch_level_of(array)
    if level is not None:
        level.before_read(array)
    settle(array)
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
        lend(array)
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
    assign(view, name, unwrap_plain(value))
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

def assemble(cnp.ndarray layout not None, ndarray root=None, placement=None, bint scalar=False):
    """A new array: a view of the memory of `root`, or else the owner of new memory."""
    global devices_are_used
    cdef ndarray array = wrap_scalar(layout) if scalar else wrap_view(layout, None)
    if root is not None:
        array.root = root_of(root)
    if placement is not None:
        devices_are_used = True
        array.storage = Storage.__new__(Storage)
        array.storage.placement = placement
    return array


def is_arrayx(value):
    """Whether `value` really is an arrayx array; isinstance also accepts NumPy's."""
    return is_array(value)


def is_special(value):
    """Whether `value` is an array that is tracked, deferred or on a device."""
    return is_array(value) and (is_deferred(value) or not is_plain(<ndarray>value))


def is_numpy_scalar(value):
    """Whether `value` really is one; isinstance also accepts ours."""
    return isinstance(value, cnp.generic)


def is_cheap_to_read(value):
    """Whether its values can be looked at with no flush, transfer or switch to a loop."""
    if not is_array(value):
        return True
    return on_cpu(<ndarray>value) and not is_deferred(value) and batch_level_of(<ndarray>value) is None


def is_shared(ndarray array not None):
    """Whether code outside arrayx can change the array's memory."""
    return owner(array).birth < 0


def mark_shared(ndarray array not None):
    lend(array)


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


def address_of(cnp.ndarray layout not None):
    return <size_t>layout.data
