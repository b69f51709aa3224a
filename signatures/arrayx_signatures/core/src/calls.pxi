# The arguments of one call, as Python's vectorcall protocol passes them.

cdef struct Call:
    PyObject** args     # those by position, and then the values of the keywords
    Py_ssize_t count    # of those by position
    Py_ssize_t total
    PyObject* keywords  # a tuple of names, or NULL


cdef inline Call new_call(PyObject** args, Py_ssize_t count, PyObject* keywords) noexcept:
    cdef Call call
    call.args, call.count = args, count
    call.total = count if keywords == NULL else count + len(<tuple>keywords)
    call.keywords = NULL if call.total == count else keywords
    return call


cdef inline tuple positional_of(Call* call):
    cdef tuple args = PyTuple_New(call.count)
    cdef Py_ssize_t position
    for position in range(call.count):
        Py_INCREF(<object>call.args[position])
        PyTuple_SET_ITEM(args, position, <object>call.args[position])
    return args


cdef inline dict keywords_of(Call* call):
    """None if there are none."""
    cdef Py_ssize_t position
    if call.keywords == NULL:
        return None
    return {name: <object>call.args[call.count + position] for position, name in enumerate(<tuple>call.keywords)}


cdef inline bint has_keyword(Call* call, str name) except -1:
    return call.keywords != NULL and name in <tuple>call.keywords


cdef inline bint has_out(Op op, Call* call) except -1:
    cdef Py_ssize_t position, end = call.count if type(op) is ufunc else min(call.count, op.first_out + 1)
    if op.first_out < 0:
        return False
    for position in range(op.first_out, end):
        if call.args[position] != <PyObject*>None:
            return True
    return has_keyword(call, "out")


# A ufunc's call is simple if it has only the inputs and at most one output.

cdef inline bint is_simple(ufunc op, Call* call) except -1:
    if call.count < op.inputs or call.total > op.inputs + 1:
        return False
    return call.keywords == NULL or (<tuple>call.keywords)[0] == "out"


cdef inline object second_of(ufunc op, Call* call):
    return <object>call.args[1] if op.inputs == 2 else None


cdef inline object out_of(ufunc op, Call* call):
    return <object>call.args[op.inputs] if call.total > op.inputs else None


cdef tuple NUMBER_SCALARS = (numpy.number, numpy.bool)


cdef inline bint is_operand(value) noexcept:
    """Whether it is an array or a number, which a level or a kernel can take as it is."""
    if is_array(value) or is_python_number(value) or is_double(value):
        return True
    return is_number_array(value) or isinstance(value, NUMBER_SCALARS) or type(value) is complex


cdef inline bint is_bare(ufunc op, Call* call) noexcept:
    """Whether a ufunc has nothing but such operands."""
    cdef Py_ssize_t position
    if call.total != op.inputs or call.count != op.inputs:
        return False
    for position in range(call.count):
        if not is_operand(<object>call.args[position]):
            return False
    return True
