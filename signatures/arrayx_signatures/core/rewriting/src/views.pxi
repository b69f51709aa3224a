# Attributes, subscripts, iteration and unary operators that run Python functions.

cdef Memo VIEWED = Memo(callees.is_viewed)
cdef object CACHED_PROPERTY = functools.cached_property
cdef object PLAIN_GET = object.__getattribute__, PLAIN_SET = object.__setattr__


def viewed(value, /):
    """The value, or a stand-in for the one step of syntax that follows."""
    return view_of(value)


cdef inline object view_of(value):
    if not (is_python_class(value) and any_level_runs()):
        return value
    if VIEWED.about(type(value), Py_TYPE(value), type(value)) is False:
        return value
    cdef View view = View.__new__(View)
    view.value = value
    return view


def on_view(function, tuple args, dict kwargs):
    """The route of a builtin that does what some syntax does to its first argument."""
    if args and (function is not iter or len(args) == 1):
        args = (view_of(args[0]), *args[1:])
    return function, args, kwargs


cdef inline object twin(function):
    return resolve(function, ROUTING)


@cython.final
@cython.freelist(8)
@cython.auto_pickle(False)
cdef class View:
    cdef object value

    def __getattribute__(self, name):
        value, kind = self.value, type(self.value)
        found = special_method(kind, name)
        if type(found) is property and found.fget and special_method(kind, "__getattribute__") is PLAIN_GET:
            try:
                return twin(found.fget)(value)
            except AttributeError:
                if (otherwise := special_method(kind, "__getattr__")) is None:
                    raise
            return otherwise(value, name)
        if type(found) is CACHED_PROPERTY and name not in getattr(value, "__dict__", (name,)):
            return value.__dict__.setdefault(name, twin(found.func)(value))
        return getattr(value, name)

    def __setattr__(self, name, new):
        kind = type(self.value)
        found = special_method(kind, name)
        if type(found) is property and found.fset and special_method(kind, "__setattr__") is PLAIN_SET:
            twin(found.fset)(self.value, new)
        else:
            setattr(self.value, name, new)

    def __getitem__(self, key):
        return self.method("__getitem__", operator.getitem)(self.value, key)

    def __setitem__(self, key, new):
        self.method("__setitem__", operator.setitem)(self.value, key, new)

    def __iter__(self):
        return self.method("__iter__", iter)(self.value)

    def __neg__(self):
        return self.method("__neg__", operator.neg)(self.value)

    def __pos__(self):
        return self.method("__pos__", operator.pos)(self.value)

    def __invert__(self):
        return self.method("__invert__", operator.invert)(self.value)

    def __abs__(self):
        return self.method("__abs__", abs)(self.value)

    cdef object method(self, str name, otherwise):
        found = special_method(type(self.value), name)
        return twin(found) if type(found) is FUNCTION else otherwise
