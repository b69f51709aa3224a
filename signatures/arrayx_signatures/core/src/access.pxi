# Reaching an array's parts, and the guards on reading its data.

cdef inline bint is_array(value) noexcept:
    return Py_TYPE(value) == <PyTypeObject*>ndarray or Py_TYPE(value) == <PyTypeObject*>Scalar


cdef inline ndarray root_of(ndarray array):
    return array if array.root is None else array.root


cdef inline bint is_plain(ndarray array) noexcept:
    """Whether NumPy may work on the array's view directly: untracked, and on the CPU."""
    return (array.storage is None) if array.root is None else (array.root.storage is None)


cdef inline bint on_cpu(ndarray array) except -1:
    return is_plain(array) or root_of(array).storage.device == "cpu"


cdef inline ndarray wrap_view(view, ndarray root):
    cdef ndarray array = ndarray.__new__(ndarray)
    array.view = <cnp.ndarray>view
    array.root = root
    return array


cdef object peek(ndarray array):
    """The values as a NumPy array, for uses that no derivative can flow through."""
    if on_cpu(array):
        return array.view
    return root_of(array).storage.download(array.view)


cdef object export(ndarray array, str use):
    """The values as a NumPy array, for uses that would silently drop a derivative."""
    if not is_plain(array) and root_of(array).storage.tracks:
        raise TypeError(
            f"{use} would drop the derivative that this array carries; "
            "call stop_gradient on it first if that is intended"
        )
    return peek(array)


cdef object host_view(ndarray array, str use):
    """The array's own memory as a NumPy array, never a copy."""
    if not on_cpu(array):
        raise TypeError(f"{use} needs an array on the CPU, and this one is on {array.device}")
    return export(array, use)


cdef int set_host_attribute(ndarray array, str name, value) except -1:
    setattr(host_view(array, f"setting {name}"), name, unwrap_plain(value))
    return 0


# The parts of an array, for the Python half of the core and for the transforms.

def assemble(cnp.ndarray layout not None, ndarray root=None, storage=None, bint scalar=False):
    """A new array: a view into `root`, or else a root with the given storage."""
    cdef ndarray array = Scalar.__new__(Scalar) if scalar else ndarray.__new__(ndarray)
    array.view = layout
    array.root = None if root is None else root_of(root)
    array.storage = storage
    return array


def is_arrayx(value):
    """Whether `value` really is an arrayx array; isinstance also accepts NumPy's."""
    return is_array(value)


def layout_of(ndarray array not None):
    return array.view


def owner_of(ndarray array not None):
    return root_of(array)


def storage_of(ndarray array not None):
    return root_of(array).storage


def set_storage(ndarray array not None, storage):
    root_of(array).storage = storage


def values_of(ndarray array not None):
    return peek(array)


def address_of(cnp.ndarray layout not None):
    return <size_t>layout.data
