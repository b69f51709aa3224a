# Reading and writing the places that hold a program's values, without running any of its code.
#
# Each reader takes an owner and a key. The compiler calls it once, and every entry calls it again.

MISSING = object()
COMPUTED = object()  # for an attribute that only running Python code can give

cdef object missing = MISSING
cdef object MODULE = types.ModuleType
cdef tuple PLAIN_DESCRIPTORS = (
    types.FunctionType,
    types.MemberDescriptorType,
    types.MethodDescriptorType,
    staticmethod,
    type(collections.namedtuple("Point", "x").x),
)


def read_cell(cell, key):
    try:
        return cell.cell_contents
    except ValueError:
        return missing


def write_cell(cell, key, value):
    cell.cell_contents = value


def read_item(dict mapping not None, key):
    cdef PyObject* found = PyDict_GetItem(mapping, key)
    return missing if found == NULL else <object>found


cdef inline object class_attribute(kind, name):
    cdef PyObject* found = type_lookup(<PyTypeObject*>kind, name)
    return missing if found == NULL else <object>found


cdef bint is_plain_entry(entry) except -1:
    """Whether reading what a class holds runs no Python code."""
    kind = type(entry)
    if kind is classmethod:
        return type(entry.__func__) is types.FunctionType
    return kind in PLAIN_DESCRIPTORS or class_attribute(kind, "__get__") is missing


cdef inline bint is_plain_read(owner, name) except -1:
    return has_plain_reads(Py_TYPE(owner)) and is_plain_entry(class_attribute(type(owner), name))


def read_attribute(owner, name):
    if type(owner) is MODULE:  # arrayx's load some of their names on first use
        is_ours = owner.__name__.partition(".")[0] in ("arrayx", "numpy")
        return getattr(owner, name, missing) if is_ours else missing
    if type(owner) is type:
        return getattr(owner, name, missing) if is_plain_entry(class_attribute(owner, name)) else COMPUTED
    if is_plain_read(owner, name):
        return getattr(owner, name, missing)
    is_cached = type(class_attribute(type(owner), name)) is functools.cached_property
    return vars(owner).get(name, COMPUTED) if is_cached and has_plain_reads(Py_TYPE(owner)) else COMPUTED


def read_getter(owner, name):
    """The function behind a property or a special method."""
    entry = class_attribute(type(owner), name)
    if name.startswith("__"):
        return entry if type(entry) is types.FunctionType else missing
    return entry.fget if type(entry) is property and has_plain_reads(Py_TYPE(owner)) else missing


def is_settable(owner, name):
    entry = class_attribute(type(owner), name)
    if not (has_plain_writes(Py_TYPE(owner)) and has_plain_reads(Py_TYPE(owner))):
        return False
    if type(entry) is types.MemberDescriptorType:
        return hasattr(entry.__objclass__, "__slots__")
    return type(owner).__dictoffset__ != 0 and class_attribute(type(entry), "__set__") is missing
