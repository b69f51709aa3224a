# What machine code calls. It holds the GIL, and no exception passes through it: one is kept in the
# run, and the code leaves by an exit.

# Seconds, after which the region's own loop reads its variables again; and an inner `while` does.
cdef double TIME_SLICE = 0.02, LONG_SLICE = 1

cpdef enum:
    # What a call gives.
    ACCEPTED = 0
    REFUSED = 1  # the result is not of the expected form
    FAILED = 2


cdef char* grow(PyObject* context, int64_t holder, int64_t typenum, int64_t ndim) noexcept:
    """Give a buffer new memory, of the shape and strides in `outputs`. NULL if there is none."""
    cdef Run run = <Run>context
    cdef cnp.ndarray array
    cdef Buffer* buffer = run.buffers + holder
    cdef bint is_new = buffer.capacity < 0
    run.objects[holder], buffer.capacity = None, -1
    try:
        array = new_array(typenum, ndim, <npy_intp*>run.outputs, <npy_intp*>run.outputs + ndim)
        run.objects[holder], buffer.data, buffer.capacity = array, array.data, cnp.PyArray_NBYTES(array)
        if type(run.derivatives) is Pullback and holder in run.derivatives.derivation.buffers:
            (<Pullback>run.derivatives).note_growth(buffer, is_new)
    except Exception:
        return NULL
    return array.data


cdef char* scratch(PyObject* context, npy_intp size) noexcept:
    """Memory that lasts until this is next called. NULL if there is none."""
    cdef Run run = <Run>context
    try:
        if run.scratch is None or run.scratch.shape[0] < size:
            run.scratch = new_array(cnp.NPY_UINT8, 1, &size, NULL)
    except Exception:
        return NULL
    return run.scratch.data


cdef int64_t adopt(PyObject* context, int64_t source, int64_t holder) noexcept:
    cdef Run run = <Run>context
    run.objects[holder], run.buffers[holder].capacity = run.objects[source], -1
    run.objects[source] = None
    return ACCEPTED


@cython.final
cdef class Request:
    """A call to Python. Its handover has the function and then the arguments.

    `caller` makes the call from a frame with the user's line, for the sake of warnings.
    """

    cdef Handover handover
    cdef object caller
    cdef tuple keywords
    cdef int holder
    cdef Form form
    cdef bint must_be_new
    cdef public object derived  # as for an exit

    def __init__(self, Handover handover not None, caller, tuple keywords not None, int holder,
                 Form form not None, bint must_be_new):
        self.handover, self.caller, self.keywords = handover, caller, keywords
        self.holder, self.form, self.must_be_new, self.derived = holder, form, must_be_new, {}

    cdef int serve(self, Run run) except -1:
        cdef list given = self.handover.take(run, self.derived)
        cdef Py_ssize_t count = len(given) - len(self.keywords)
        if self.caller is None:
            result = given[0](*given[1:])
        else:
            keywords = dict(zip(self.keywords, given[count:])) if self.keywords else {}
            result = eagerly(self.caller, given[0], given[1:count], keywords)
        run.objects[self.holder] = result
        if type(result) is list and type(run.derivatives) is Pullback:
            (<Pullback>run.derivatives).unseen[id(result)] = result
        if not self.form.accepts(result, run) or (self.must_be_new and shares_memory(result, given)):
            return REFUSED
        return ACCEPTED


cpdef bint shares_memory(result, list given) except -1:
    """Whether the arrays of a result are read-only, or overlap each other or an argument."""
    cdef list known = [item for x in given for item in (x if type(x) in (list, tuple) else (x,))]
    for item in result if isinstance(result, tuple) else (result,):
        if (array := usable_layout(item)) is not None:
            if not may_be_written(array):
                return True
            for other in known:
                if is_exact_numpy(other) and spans_meet(array, other):
                    return True
            known.append(array)
    return False


cpdef bint may_be_written(cnp.ndarray array) noexcept:
    return is_writable(array) and has_distinct_elements(array)


cdef inline bint has_distinct_elements(cnp.ndarray array) noexcept:
    return are_distinct(array.ndim, array.shape, array.strides, cnp.PyArray_ITEMSIZE(array))


cdef int64_t call(PyObject* context, int64_t number) noexcept:
    cdef Run run = <Run>context
    try:
        return (<Request>run.requests[number]).serve(run)
    except BaseException as error:
        run.error = error
        return FAILED


cdef int64_t list_length(PyObject* context, int64_t holder) noexcept:
    return len(<list>(<Run>context).objects[holder])


cdef int64_t list_item(PyObject* context, int64_t number, int64_t holder, int64_t index) noexcept:
    """Read an item of a list, as the request's form says."""
    cdef Run run = <Run>context
    try:
        item = (<list>run.objects[holder])[index]
        request = <Request>run.requests[number]
        if not request.form.accepts(item, run):
            return REFUSED
        if request.holder:
            run.objects[request.holder] = item
        return ACCEPTED
    except Exception:
        return FAILED


cdef int64_t list_store(PyObject* context, int64_t holder, int64_t appends, int64_t index, int64_t tag,
                        int64_t storage, int64_t bits, int64_t tangent, int64_t is_derived) noexcept:
    """Put a real number in a list."""
    cdef Run run = <Run>context
    cdef Word word
    word.integer = bits
    try:
        item = real_number(tag, storage, word)
        if is_derived:
            run.outputs[0].integer, run.words[<int>PORT].integer = tangent, 0
            if isinstance(item, INEXACT):
                item = run.derivatives.item_for(run.objects[holder], item, run)
        if appends:
            (<list>run.objects[holder]).append(item)
        else:
            (<list>run.objects[holder])[index] = item
    except Exception:
        return FAILED
    return ACCEPTED


cdef int64_t poll(PyObject* context) noexcept:
    """Let signal handlers and other threads run."""
    cdef Run run = <Run>context
    try:
        let_threads_switch()
    except BaseException as error:
        run.error = error
        return FAILED
    cdef double elapsed = abs(now() - run.started)
    run.words[<int>SHOULD_YIELD].integer = (elapsed > TIME_SLICE) + (elapsed > LONG_SLICE)
    return ACCEPTED


cdef void offer_services(Run run) noexcept:
    run.words[<int>GROW].address, run.words[<int>CALL].address = <void*>grow, <void*>call
    run.words[<int>POLL].address, run.words[<int>LIST_ITEM].address = <void*>poll, <void*>list_item
    run.words[<int>SCRATCH].address, run.words[<int>LIST_STORE].address = <void*>scratch, <void*>list_store
    run.words[<int>LIST_LENGTH].address, run.words[<int>EXTEND].address = <void*>list_length, <void*>extend
    run.words[<int>ADOPT].address, run.words[<int>THREADS].natural = <void*>adopt, POOL


cdef size_t POOL = address_of_pool()


def raise_as_it_is(error):
    """With the traceback and the context that it has."""
    raise_again(error)
