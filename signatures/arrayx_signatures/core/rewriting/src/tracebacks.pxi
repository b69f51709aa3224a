# Errors as the user should see them.

cdef extern from *:
    """
    /* Cython adds an entry to a traceback for each of its functions, and those of this module lie
       between the user's. Its `with` statement crashes on an error that has none, so use none. */
    #define PyTraceBack_Here(frame) ((void)(frame))
    """


def hide_own_frames(error):
    """Take arrayx's frames out of the traceback, and of those of the errors behind it."""
    if os.environ.get("ARRAYX_TRACEBACK") == "full":
        return
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        entries, entry = [], error.__traceback__
        while entry is not None:
            if scope.package_of(entry.tb_frame.f_globals.get("__name__")) not in scope.OWN:
                entries.append(entry)
            entry = entry.tb_next
        for kept in reversed(entries):
            entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
        BaseException.__traceback__.__set__(error, entry)  # a frozen class would refuse it
        error = error.__cause__ or error.__context__


@cython.final
cdef class WithoutOwnFrames:
    """Calls a function of arrayx's, whose errors then show only the frames of other code."""

    cdef object function

    def __init__(self, function):
        self.function = function

    def __call__(self, /, *args, **kwargs):
        try:
            return self.function(*args, **kwargs)
        except Exception as error:
            hide_own_frames(error)
            failure = error
        reraise(failure)


cdef extern from *:
    """
    static int ax_reraise(PyObject *error) {
        PyErr_Restore(Py_NewRef(Py_TYPE(error)), Py_NewRef(error), PyException_GetTraceback(error));
        return -1;
    }
    """
    # Cython's `raise` would put the old traceback back, or give the error a new context.
    int reraise "ax_reraise" (object error) except -1
