# What makes our classes stand in for NumPy's in class statements and isinstance checks.

cdef dict NUMPY_CLASS = {ndarray: numpy_ndarray, ufunc: numpy.ufunc, flatiter: numpy.flatiter}


class SubclassBase(numpy.ndarray):
    """What `class Mine(arrayx.ndarray)` really derives from.

    Subclasses rely on view casting and __array_finalize__, which only NumPy's class has.
    """

    __slots__ = ()

    def view(self, *args, **kwargs):
        return numpy_ndarray.view(self, *to_numpy(args), **keywords_to_numpy(kwargs))


class StandIn(abc.ABCMeta):
    """Metaclass of a class that counts NumPy's instances and subclasses as its own."""

    def __new__(meta, name, bases, namespace, **options):
        bases = tuple([SubclassBase if base is ndarray else NUMPY_CLASS.get(base, base) for base in bases])
        return type(name, bases, namespace, **options)

    def __instancecheck__(cls, value):
        return type(value) is not Scalar and cls.__subclasscheck__(type(value))

    def __subclasscheck__(cls, kind):
        return type.__subclasscheck__(cls, kind) or issubclass(kind, NUMPY_CLASS[cls])

    def __dir__(cls):
        return set(type.__dir__(cls)) - OP_INTERNALS - set(SCALAR_ATTRIBUTES)


@cython.final
cdef class EitherSlot:
    """Lets a subclass call `ndarray.__getitem__(self, key)`, though it is NumPy's subclass."""

    cdef object ours, numpys
    cdef dict __dict__

    def __init__(self, name, ours, numpys):
        self.ours, self.numpys = ours, numpys
        vars(self).update(__name__=name, __doc__=numpys.__doc__)

    def __reduce__(self):
        return getattr, (ndarray, self.__name__)

    def __get__(self, instance, owner):
        return self if instance is None else self.ours.__get__(instance, owner)

    @property
    def __signature__(self):
        return inspect.signature(self.numpys)

    def __call__(self, array, /, *args, **kwargs):
        return (self.ours if is_array(array) else self.numpys)(array, *args, **kwargs)


@cython.final
cdef class UfuncHook:
    """`__array_ufunc__`, which reads as None on a tracked array.

    Only that makes a masked array leave `masked - tracked` to us. NumPy reads it from the class.
    """

    cdef object method

    def __init__(self, method):
        self.method = method

    def __get__(self, instance, owner):
        if instance is None:
            return self.method
        if level_of(instance, None) is None or numba_calls_the_hook():
            return self.method.__get__(instance, owner)
        return None


def construct(cls, /, *args, **kwargs):
    if cls is ndarray:
        return ndarray(*args, **kwargs)
    return numpy_ndarray.__new__(cls, *to_numpy(args), **keywords_to_numpy(kwargs))


cdef stand_in_for_numpy():
    for name in ("shape", "dtype"):
        if hasattr(numpy_ndarray, f"_set_{name}"):
            set_type_entry(ndarray, f"_set_{name}", quiet_setter(name))
    for name, ours in list(vars(ndarray).items()):
        # NumPy compares these two hooks by identity, and looks them up on every call.
        if name not in ("__new__", "__array_ufunc__", "__array_function__") and callable(ours):
            if hasattr(numpy_ndarray, name) and hasattr(ours, "__get__"):
                set_type_entry(ndarray, name, EitherSlot(name, ours, getattr(numpy_ndarray, name)))
    set_type_entry(ndarray, "__new__", staticmethod(construct))
    set_type_entry(ndarray, "__hash__", None)
    set_type_entry(ndarray, "__array_ufunc__", UfuncHook(ndarray.__array_ufunc__))
    for kind in NUMPY_CLASS:
        set_type_entry(kind, "__module__", "arrayx")
    present_type(ndarray, "arrayx.ndarray", StandIn)
    present_type(ufunc, "arrayx.ufunc", StandIn)
    present_type(flatiter, "arrayx.flatiter", StandIn)
    present_type(Scalar, "arrayx.scalar", type)
    match_as_numpy_does(ndarray)
    # If a sequence fails to convert, NumPy replaces the error with one that hides the reason.
    deny_being_a_sequence(Scalar)
    for name in COLLECTION_METHODS:
        set_type_entry(Scalar, name, None)  # which an abstract base class reads as absent


stand_in_for_numpy()
