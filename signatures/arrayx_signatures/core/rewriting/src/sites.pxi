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
    """What the placeholders of `syntax` stand for, in one piece of code."""

    def __missing__(self, name):
        return self.setdefault(name, Site())


def helpers(bint is_redirected):
    return Helpers(OPERATORS, route=routed_and_converted if is_redirected else routed, view=viewed)
