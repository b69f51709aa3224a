# A call that may have to go elsewhere, or with other arguments.

cdef int ARRAYS = callees.ARRAYS, NESTED_ARRAYS = callees.NESTED_ARRAYS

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
    """Whether it is an array that carries one, or a list, tuple or dictionary with one in it."""
    cdef Level level
    if is_array(value):
        if (level := level_of(value, None)) is None or (<ndarray>value).view.descr.kind in b"biu":
            return False
        return not level.batches or carries_derivative(value)
    if isinstance(value, (list, tuple, dict)) and depth < MAX_DEPTH:
        for item in dict.values(value) if isinstance(value, dict) else value:
            if type(item) is not float and holds_derivative(item, depth + 1):
                return True
    return False


cdef object call_with_numpys(function, tuple args, dict kwargs, bint nested):
    """Call with NumPy's arrays in place of ours, on the same memory."""
    if not (holds_array(args, 1 + 3 * nested) or (kwargs and holds_array(kwargs, 1 + 3 * nested))):
        return function(*args, **kwargs)
    cdef dict originals = {}
    cdef list copies = []
    args = tuple([for_numpy(value, 3 * nested, originals, copies) for value in args])
    kwargs = {name: for_numpy(value, 3 * nested, originals, copies) for name, value in kwargs.items()}
    try:
        result = function(*args, **kwargs)
    finally:
        for container, copy, before in copies:
            write_back(container, copy, before, originals)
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


cdef object for_numpy(value, int depth, dict originals, list copies):
    if not holds_array(value, depth):
        return value
    if type(value) is ndarray:
        # A library's Python code must see the standard's array, to dispatch on it.
        bare = value if (<ndarray>value).is_standard and depth == 0 else to_numpy(value)
    elif type(value) is dict:
        bare = {key: for_numpy(item, depth - 1, originals, copies) for key, item in value.items()}
    else:
        bare = type(value)([for_numpy(item, depth - 1, originals, copies) for item in value])
    if type(bare) in (list, dict):
        copies.append((value, bare, bare.copy()))
    originals[id(bare)] = value, bare
    return bare


cdef int write_back(container, copy, before, dict originals) except -1:
    """Give a list or a dictionary the changes that the callee made to its copy."""
    if identities(copy) == identities(before):
        return 0
    if type(copy) is list:
        container[:] = [originals.get(id(item), (item,))[0] for item in copy]
    else:
        container.clear()
        container.update({key: originals.get(id(item), (item,))[0] for key, item in copy.items()})
    return 0


cdef list identities(container):
    return list(map(id, [*container, *container.values()] if type(container) is dict else container))
