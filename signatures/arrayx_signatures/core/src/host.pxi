# The last step of a call: the CPU backend's shortcut, or else its function, on NumPy's views.

cdef inline object view_to_read(value):
    """The view of an array that is known to be plain; anything else as it is."""
    if not is_array(value):
        return value
    if state.claims:
        before_read(<ndarray>value)
    return (<ndarray>value).view


cdef inline object bare_operand(value):
    """The view of a plain array; anything else is for a shortcut to accept or decline."""
    return value if is_special_array(value) else view_to_read(value)


cdef inline bint is_special_array(value) noexcept:
    return is_array(value) and may_have_storage(<ndarray>value) and not is_plain(<ndarray>value)


cdef inline PyObject* plain_view(PyObject* value) noexcept:
    """The view of a plain array, NULL for a special one, and anything else as it is."""
    if not is_array(<object>value):
        return value
    return NULL if is_special_array(<object>value) else <PyObject*>(<ndarray>value).view


cdef inline UfuncShortcut loops_of(ufunc op):
    if not op.is_bound:
        bind(op)
    return op.loops


cdef inline object run_loops(ufunc op, first, second, out):
    """Call the ufunc's inner loop directly. It keeps nothing, and its result is new."""
    if is_special_array(first) or is_special_array(second):
        return NotImplemented
    if type(out) is ndarray and is_plain(<ndarray>out):
        before_write(<ndarray>out)
    elif out is not None and (is_array(out) or state.levels or state.claims):
        return NotImplemented
    result = loops_of(op).apply(view_to_read(first), view_to_read(second), view_to_read(out))
    if result is NotImplemented:
        return result
    sampled(None)
    if out is not None:
        return out
    return wrap_memory(result, PRIVATE) if is_exact_numpy(result) else result


cdef inline object unwrap_call(Op op, Call* call, PyObject** bare, Summary* found):
    """Fill `bare` with the arguments for NumPy. Returns what keeps the new objects among them alive."""
    cdef Py_ssize_t position
    cdef bint is_usual = op.receiver is None and op.passes_on >= call.count
    held = None
    for position in range(call.total):
        if is_usual and Py_TYPE(<object>call.args[position]) == <PyTypeObject*>ndarray:
            note(<ndarray>call.args[position], found)
            bare[position] = <PyObject*>(<ndarray>call.args[position]).view
            continue
        given = <object>call.args[position]
        if position == 0 and op.receiver is not None:
            value = getattr(given, op.receiver, given)
        elif op.passes_on <= position < call.count:
            value = given
            if level_of(value, None) is not None:
                found.tracked = True
        else:
            value = unwrap(given, found, 0)
        bare[position] = <PyObject*>value
        if value is not given and type(given) is not ndarray:
            held = (held, value) if held is not None else value
    return held


cdef inline object run_on_host(Op op, Call* call, PyObject** bare, Summary* found):
    cdef bint writes_out = has_out(op, call)
    if found.arrayx and may_escape(op, call, found):
        pass_gate(call.args, call.total, TO_EXPOSE)
    if (op.writes or writes_out) and (writes_are_watched() or state.claims):
        announce_writes(op, positional_of(call), keywords_of(call) or {})
    result = NotImplemented
    if op.shortcut is not None and not found.unknown and fits_shortcut(op, call, bare):
        result = PyObject_Vectorcall(op.shortcut, bare, call.count, call.keywords)
    if result is NotImplemented:
        result = call_function(op, call, bare, found)
    if not op.wraps_result:
        return result
    if writes_out or 0 <= op.first_out < call.count:
        return wrap_outputs(op, call, result)
    return wrap_result(result, call.args, call.total)


cdef inline bint may_escape(Op op, Call* call, Summary* found) noexcept:
    """Whether the function may keep a view, or write to one in a way that the row does not declare."""
    if op.exposes or call.count > op.declared_positions:
        return True
    if not op.wraps_result and call.count and is_array(<object>call.args[0]):
        return has_elements_that_alias((<ndarray>call.args[0]).view)  # nothing checks the result
    return may_keep_views(found) and not op.is_private_primitive


cdef inline object call_function(Op op, Call* call, PyObject** bare, Summary* found):
    if op.allocates:
        release_spare_blocks()
    count_numpy_call(op)
    function = op.function if found.unknown else op.implementation
    if type(op) is Method and call.count and type(<object>call.args[0]) is Scalar:
        function = getattr(type(<object>bare[0]), op.__name__)  # it is NumPy's scalar by now
    try:
        return PyObject_Vectorcall(function, bare, call.count, call.keywords)
    except ValueError as error:
        if not (found.unknown and rejects_our_array(error)):
            raise
    shielded = shield_array_likes([<object>bare[position] for position in range(call.total)])
    return PyObject_Vectorcall(function, tuple_items(shielded), call.count, call.keywords)


cdef bint fits_shortcut(Op op, Call* call, PyObject** bare) except -1:
    cdef Py_ssize_t position, nbytes = 0
    if not op.shortcut_required <= call.count <= op.shortcut_positional:
        return False
    if call.keywords != NULL:
        for name in <tuple>call.keywords:
            if name not in op.shortcut_keywords:
                return False
    for position in range(call.count if op.shortcut_min_bytes else 0):
        if is_exact_numpy(<object>bare[position]):
            nbytes += cnp.PyArray_NBYTES(<cnp.ndarray>bare[position])
    return nbytes >= op.shortcut_min_bytes


cdef object wrap_outputs(Op op, Call* call, result):
    """Like `wrap_result`, but a plain NumPy array given as `out` comes back as itself."""
    cdef Py_ssize_t position
    cdef list outputs = [<object>call.args[position] for position in range(op.first_out, call.count)]
    if has_keyword(call, "out"):
        out = <object>call.args[call.count + (<tuple>call.keywords).index("out")]
        outputs.extend(out if type(out) is tuple else (out,))
    for out in outputs:
        if out is result:
            return result
    wrapped = wrap_result(result, call.args, call.total)
    if type(result) is tuple and len(outputs) == len(result):
        return tuple([new if out is None else out for out, new in zip(outputs, wrapped)])
    return wrapped


cdef inline object at_default_device(result, Summary* found):
    """The result of a call on the CPU, moved if no operand had a say in its device."""
    if not found.placed and has_default_device():
        return upper.placing.to_default_device(result)
    return result


cpdef announce_writes(Op op, tuple args, dict kwargs):
    """Pass each argument that the call changes through `before_write`."""
    written = op.row.written(args, kwargs)
    if type(op) is ufunc:
        written += args[(<ufunc>op).inputs :]
    for array in written:
        array = (<flatiter>array).base if type(array) is flatiter else array
        if is_array(array) or is_exact_numpy(array):
            before_write(<ndarray>wrap(array))
