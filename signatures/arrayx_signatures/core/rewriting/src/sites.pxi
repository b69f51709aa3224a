# A call in redirected code that stops asking about its callee, so that plain Python stays fast.

cdef enum:
    CALLS_TO_WATCH = 1000


@cython.auto_pickle(False)
cdef class Watcher:
    cdef int calls_left  # 0 once an array, or compiled code, has been met

    def __cinit__(self):
        self.calls_left = CALLS_TO_WATCH

    def convert(self, callee, /):
        chosen = resolve(callee, CONVERTING)
        if chosen is not callee:
            self.calls_left = 0
        return chosen if self.calls_left == 0 else PARTIAL(watched_call, self, callee)


def watched_call(Watcher site not None, callee, /, *args, **kwargs):
    if holds_array(args, 3) or holds_array(kwargs, 3):
        site.calls_left = 0
    elif site.calls_left > 1:
        site.calls_left -= 1
    elif site.calls_left == 1:
        site.may_meet_arrays = False
    return callee(*args, **kwargs)


class Site(Watcher):
    __slots__ = ("may_meet_arrays",)  # Python reads its own slots fastest

    def __init__(self):
        self.may_meet_arrays = True

    def __reduce__(self):
        return Site, ()


class Helpers(dict):
    """What the placeholders of `syntax` stand for, in one piece of code."""

    def __missing__(self, name):
        role, number = name.split()
        return self.setdefault(name, Site() if role == "site" else self[f"site {number}"].convert)


def helpers(bint is_redirected):
    route = routed_and_converted if is_redirected else routed
    return Helpers(OPERATORS, route=route, view=viewed, convert=converted)
