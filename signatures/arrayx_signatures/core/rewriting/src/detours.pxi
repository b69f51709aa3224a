# A call that may have to go elsewhere, or with other arguments.

cdef int ARRAYS = callees.ARRAYS, NESTED_ARRAYS = callees.NESTED_ARRAYS

cdef object DICT_VALUES = type({}.values())

cdef enum:
    MAX_DEPTH = 8  # a list may contain itself
    ITEMS_TO_TRY = 32  # a long list of other things must not be searched at every call


@cython.final
@cython.freelist(8)
@cython.auto_pickle(False)
cdef class Detour:
    """Calls `function` by way of its route, if it has one."""

    cdef readonly object function
    cdef object route
    cdef int conversion
    cdef bint converts

    def __init__(self, function, route):
        self.function, self.route = function, route

    def __call__(self, /, *args, **kwargs):
        function = self.function
        if self.route is not None and (self.route[1] or is_differentiated(args, kwargs)):
            function, args, kwargs = self.route[0](function, args, kwargs)
            if function is not self.function:
                return function(*args, **kwargs)
        try:
            if self.converts:
                return call_with_numpys(function, args, kwargs, self.conversion == NESTED_ARRAYS)
            return function(*args, **kwargs)
        except (TypeError, ValueError) as error:
            # Compiled code has no frame to name it by, and may give a reason of its own.
            if self.conversion == NESTED_ARRAYS and is_differentiated(args, kwargs):
                if not str(error).startswith("Numba"):
                    raise refused_by(callees.name_of(function)) from error
            raise


cdef inline Detour new_detour(function, route, int conversion, bint converts):
    cdef Detour detour = Detour.__new__(Detour)
    detour.function, detour.route = function, route
    detour.conversion, detour.converts = conversion, converts and conversion
    return detour


cdef bint is_differentiated(tuple args, dict kwargs) except -1:
    return holds_derivative(args, 0) or (len(kwargs) and holds_derivative(kwargs, 0))


cpdef bint holds_derivative(value, int depth=0) except -1:
    """Whether it is an array that carries one, or a builtin container or wrapper of one."""
    cdef Level level
    if is_array(value):
        if (level := level_of(value, None)) is None or (<ndarray>value).view.descr.kind in b"biu":
            return False
        return not level.batches or carries_derivative(value)
    if isinstance(value, (list, tuple, dict, deque, DICT_VALUES)) and depth < MAX_DEPTH:
        for item in dict.values(value) if isinstance(value, dict) else value:
            if type(item) is not float and holds_derivative(item, depth + 1):
                return True
    elif is_python_class(value) and special_method(type(value), "_routed_as") is not None:
        return holds_derivative(value._routed_as, depth)
    return False


cdef object call_with_numpys(function, tuple args, dict kwargs, bint nested):
    """Call with NumPy's arrays in place of ours, on the same memory.

    Lists and dictionaries are changed and changed back, since the callee may keep or extend them.
    """
    cdef int depth = 3 if nested else 0
    if not (holds_array(args, depth + 1) or (kwargs and holds_array(kwargs, depth + 1))):
        return function(*args, **kwargs)
    cdef dict originals = {}
    cdef list changed = []
    try:
        args = tuple([for_numpy(value, depth, originals, changed) for value in args])
        kwargs = {name: for_numpy(value, depth, originals, changed) for name, value in kwargs.items()}
        result = function(*args, **kwargs)
    finally:
        for container in changed:
            for key, item in items_of(container):
                if id(item) in originals:
                    container[key] = originals[id(item)][0]
    return originals.get(id(result), (result,))[0]


cdef bint holds_array(value, int depth) except -1:
    cdef int count = 0
    if type(value) is ndarray:
        return True
    if depth == 0 or type(value) not in (list, tuple, dict):
        return False
    for item in (<dict>value).values() if type(value) is dict else value:
        if holds_array(item, depth - 1):
            return True
        count += 1
        if count == ITEMS_TO_TRY:
            break
    return False


cdef object for_numpy(value, int depth, dict originals, list changed):
    if not holds_array(value, depth):
        return value
    if type(value) is ndarray:
        # A library's Python code must see the standard's array, to dispatch on it.
        bare = value if (<ndarray>value).is_standard and depth == 0 else to_numpy(value)
    elif type(value) is tuple:
        bare = tuple([for_numpy(item, depth - 1, originals, changed) for item in value])
    else:
        changed.append(value)
        for key, item in items_of(value):
            value[key] = for_numpy(item, depth - 1, originals, changed)
        return value
    originals[id(bare)] = value, bare
    return bare


cdef list items_of(container):
    return list(container.items() if type(container) is dict else enumerate(container))
