# A call in redirected code that stops asking about its callee, so that plain Python stays fast.

cdef enum:
    CALLS_TO_WATCH = 1000


@cython.auto_pickle(False)
cdef class Watcher:
    cdef int calls_left  # negative once an array, or compiled code, has been met
    cdef bint is_in_call

    def __cinit__(self):
        self.calls_left = CALLS_TO_WATCH

    def convert(self, callee, /):
        """What redirected code calls for `callee`, so that compiled code gets NumPy's arrays."""
        if self.calls_left == 0:
            return callee
        if (chosen := resolve(callee, CONVERTING)) is not callee:
            self.calls_left = -1
        elif self.calls_left > 0:
            self.calls_left -= 1
            self.may_meet_arrays = self.calls_left > 0
            if not self.is_in_call:  # watching would use up a recursion's stack three times as fast
                return PARTIAL(watched_call, self, callee)
        return chosen


def watched_call(Watcher site not None, callee, /, *args, **kwargs):
    if holds_array(args, 3) or holds_array(kwargs, 3):
        site.calls_left, site.may_meet_arrays = -1, True
    site.is_in_call = True
    try:
        return callee(*args, **kwargs)
    finally:
        site.is_in_call = False


class Site(Watcher):
    __slots__ = ("may_meet_arrays",)  # Python reads its own slots fastest

    def __init__(self):
        self.may_meet_arrays = True

    def __reduce__(self):
        if pickles_as_numpy():
            return SimpleNamespace, (), {"may_meet_arrays": False, "convert": PARTIAL(cast, None)}
        return Site, ()


class Helpers(dict):
    """What the placeholders of the passes stand for, in one piece of code."""

    def __missing__(self, name):
        is_hook = name.startswith("hook")
        return self.setdefault(name, loops.Hook(name, self.compiles_anywhere) if is_hook else Site())


def helpers(bint is_redirected, bint compiles_anywhere=False):
    """`compiles_anywhere` is for loops that are to be compiled outside `jit` too."""
    found = Helpers(OPERATORS, view=viewed, update=updated)
    found["route"] = routed_and_converted if is_redirected else routed
    found["follow"] = followed_and_converted if is_redirected else followed_under_jit
    found.compiles_anywhere = compiles_anywhere
    return found


cdef object loops = None


def use_loop_compiler(module):
    """Name the module that has `Hook`, which lies in a layer above."""
    global loops
    loops = module


def replace_constant(code, Py_ssize_t place, value):
    """For code that is running, and so cannot be replaced itself."""
    cdef tuple constants = code.co_consts
    old = constants[place]
    Py_INCREF(value)
    PyTuple_SET_ITEM(constants, place, value)
    Py_DECREF(old)
