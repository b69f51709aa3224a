# Where a call goes.
#
# The fast exit takes a call on plain CPU arrays straight to the host. Every other call goes through
# `route`, which offers it to each of these in turn:
#
#     1. transform   the innermost level that follows an operand
#     2. jit         the thread's recorder
#     3. device      a cached plan, or else the planner
#     4. host        the CPU backend, or a body if it has no function for the row
#
# A level hides itself and makes the call again, and a body calls other rows, so both come back here.
# `store` puts a write through the same steps.

cdef enum:
    FEW_ARGUMENTS = 8

cdef object ON_HOST = object()  # what `route` returns for a call that is the CPU backend's


# The fast exit

cdef object call_op(Op op, PyObject** args, size_t flagged_count, PyObject* keywords):
    cdef Call call = new_call(args, PyVectorcall_NARGS(flagged_count), keywords)
    if state.standard_arrays and any_standard(args, call.total, 0):
        return call_with_standard(op, &call)
    return call_witnessed(op, &call) if is_witnessed() else enter_op(op, &call)


cdef object call_ufunc(ufunc op, PyObject** args, size_t flagged_count, PyObject* keywords):
    cdef Call call = new_call(args, PyVectorcall_NARGS(flagged_count), keywords)
    if state.standard_arrays and any_standard(args, call.total, 0):
        return call_with_standard(op, &call)
    return call_witnessed(op, &call) if is_witnessed() else enter_ufunc(op, &call)


cdef inline object enter_op(Op op, Call* call):
    if op.keeps and call.total == 1 == call.count and is_kept(op.keeps, <object>call.args[0]):
        return <object>call.args[0]
    return run_op(op, call, True)


cdef inline object enter_ufunc(ufunc op, Call* call):
    if is_simple(op, call) and (is_array(<object>call.args[0]) or is_array(second_of(op, call)) or not has_default_device()):
        result = try_loops(op, <object>call.args[0], second_of(op, call), out_of(op, call))
        if result is not NotImplemented:
            return result
    return run_op(op, call, True)


cdef inline object try_loops(ufunc op, first, second, out):
    """A ufunc's result from its inner loop alone, or NotImplemented."""
    if state.default_devices and out is None and (is_bound_to_cpu(first) or is_bound_to_cpu(second)):
        if not (has_chosen_place(first) or has_chosen_place(second)):
            return NotImplemented  # the result may belong on the default device
    if state.recorders and op.fuses and is_worth_offering(first, second, out, op.contracts):
        return NotImplemented
    if out is not None or state.claims or not op.is_bound:
        return run_loops(op, first, second, out)
    # The commonest call of all. With nothing deferred or written, no gate has work to do.
    cdef PyObject* left = plain_view(<PyObject*>first)
    cdef PyObject* right = plain_view(<PyObject*>second)
    if left == NULL or right == NULL:
        return try_level(op, first, second)
    result = op.loops.apply(<object>left, <object>right, None)
    return sampled(wrap_memory(result, PRIVATE) if is_exact_numpy(result) else result)


cdef object try_level(ufunc op, first, second):
    cdef PyObject* level = innermost_on(<PyObject*>second, innermost_on(<PyObject*>first, <PyObject*>None))
    if level == <PyObject*>None or not op.is_canonical or (second is None and op.inputs == 2):
        return NotImplemented
    return (<Level>level).try_loops(op, op.loops, first, second)


cdef object run_op(Op op, Call* call, bint may_route):
    cdef Summary found = new_summary(TO_LOOK)
    cdef PyObject* few[FEW_ARGUMENTS]
    cdef PyObject** bare = few
    if not op.is_bound:
        bind(op)
    if call.total > FEW_ARGUMENTS:
        room = bytearray(call.total * sizeof(PyObject*))
        bare = <PyObject**><char*>room
    held = unwrap_call(op, call, bare, &found)
    if op.draws and (state.levels or this_thread.observer != NULL):
        announce_side_effect()
    if has_special(&found) or (may_route and needs_routing(op, call, &found)):
        result = route(op, call, &found)
        if result is ON_HOST and type(op) is ufunc and is_for_jit(op, call):
            result = run_loops(<ufunc>op, <object>call.args[0], second_of(<ufunc>op, call), out_of(<ufunc>op, call))
            result = ON_HOST if result is NotImplemented else result
        if result is not ON_HOST:
            return result
    if found.deferred:
        found = new_summary(TO_READ)
        held = unwrap_call(op, call, bare, &found)
    result = run_on_host(op, call, bare, &found)
    return at_default_device(result, &found) if may_route and op.wraps_result else result


cdef inline bint needs_routing(Op op, Call* call, Summary* found) except -1:
    """Whether a call with no special operand is still more than the host's."""
    return (
        op.function is None or op.forces_body or found.duck or may_call_tracked_code(op, found)
        or (state.recorders and is_for_jit(op, call))
        or ((state.default_devices or op.takes_device) and names_a_place(op, call, found))
    )


# The slow path

cdef object route(Op op, Call* call, Summary* found):
    cdef tuple args = positional_of(call)
    cdef dict kwargs = keywords_of(call)

    # First the calls that stand for other calls, or that read no numbers.
    if found.duck and (result := upper.duck_arrays.call(op, args, kwargs or {})) is not NotImplemented:
        return result
    if op.inspects:
        return upper.inspection.run(op, args, kwargs or {})
    if may_call_tracked_code(op, found):
        return PyObject_Vectorcall(op.body, call.args, call.count, call.keywords)
    if names_a_place(op, call, found) or mixes_places(op, call, found):
        if (result := upper.placing.run(op, args, kwargs or {})) is not NotImplemented:
            return result

    if found.tracked:
        return to_transform(op, call, args, kwargs, found)
    if is_for_jit(op, call) and (result := to_jit(op, call, args, kwargs)) is not NotImplemented:
        return result
    if found.on_device:
        return to_device(op, args, kwargs)
    if op.function is None or (op.forces_body and found.arrayx):
        return run_body(op, call, args, kwargs, found)
    return ON_HOST


cdef object to_transform(Op op, Call* call, tuple args, dict kwargs, Summary* found):
    cdef Level level = None
    cdef Py_ssize_t position
    if op.reduction is not None and not (found.on_device or op.forces_body):
        if (result := plain_reduction(op, args, kwargs)) is not NotImplemented:
            return result
    if op.body is not None:
        return run_body(op, call, args, kwargs, found)
    if op.is_canonical and (type(op) is not ufunc or is_bare(<ufunc>op, call)):
        for position in range(call.count):
            level = level_of(<object>call.args[position], level)
        if level is not None:
            return level.process(op, args, kwargs)
    kwargs = kwargs or {}
    if (result := upper.options.simplify(op, args, kwargs)) is not NotImplemented:
        return result
    if op.is_on_host:
        return upper.inspection.run_on_values(op, args, kwargs)
    level = level_among(arrays_in((args, tuple(kwargs.values()))), None)
    return level.process(op, args, kwargs) if op.is_canonical else level.run_whole(op, args, kwargs)


cdef object to_jit(Op op, Call* call, tuple args, dict kwargs):
    recorder = <object>this_thread.recorder
    before_deferring()
    if type(op) is not ufunc:
        return recorder.call(op, args, kwargs or {})
    out = out_of(<ufunc>op, call)
    if type(out) is ndarray and writes_are_watched():
        announce_write(<ndarray>out)
    return recorder.apply(op, args[: (<ufunc>op).inputs], out)


cdef object to_device(Op op, tuple args, dict kwargs):
    # Under `jit` such a body defers its steps, which a plan would run at once.
    if op.plans is None or op.forces_body or (
        op.body is not None and op.fuses and has_worthy_argument(tuple_items(args), len(args))
    ):
        return upper.planning.run(op, args, kwargs or {})
    return run_planned(op, args, kwargs)


cdef object run_body(Op op, Call* call, tuple args, dict kwargs, Summary* found):
    """Run a composite's body: directly, unless it has an `out` or what it creates needs a device."""
    if found.on_device or has_out(op, call) or type(op) is ufunc or has_default_device():
        return upper.options.run_body(op, args, kwargs or {})
    return PyObject_Vectorcall(op.body, call.args, call.count, call.keywords)


cpdef store(ndarray target, tuple indices, value, int mode):
    """Write `value` to `target`, or to `target[indices]` if there are integer index arrays."""
    if has_standard(target, value):
        target, value = <ndarray>ordinary(target), ordinary(value)
    if is_witnessed():
        witness_of_thread().witness_store(target, indices, value, mode)
        return None
    if state.placements and type(value) is Scalar and on_cpu(<ndarray>value) and not on_cpu(target):
        value = op_named("transfer")(value, device_name=target.device)
    if writes_are_watched():
        announce_write(target)
    cdef Level level = level_of(value, level_of(target, None))
    if indices:
        level = level_among(indices, level)
    if level is not None:
        if not indices and may_overtake(target, value):
            value = duplicate(<ndarray>value)
        return level.store(target, indices, value, mode)
    if state.recorders and not indices and is_worth_offering(value, None, target):
        before_deferring()
        if (<object>this_thread.recorder).store(target, value, mode) is not NotImplemented:
            return None
    if indices and mode == ADD_TO and is_recording() and is_deferred(target):
        if (<object>this_thread.recorder).add_at(target, indices, value) is not NotImplemented:
            return None
    if state.claims:
        materialize(target, True, None)
    if not indices and on_cpu(target):
        shortcut = loops_of(ADD.op) if mode == ADD_TO else upper.assignment
        first, second = (target.view, bare_operand(value)) if mode == ADD_TO else (bare_operand(value), None)
        if shortcut.apply(first, second, target.view) is not NotImplemented:
            return None
    if type(target) is Scalar:  # NumPy would get its value, not its memory
        target = wrap_view(target.view, target)
    return op_named("store")(target, value, *indices, mode=mode)


cdef inline bint may_overtake(ndarray target, value) noexcept:
    """Whether NumPy might assign elements that it has just written. Derivatives assume not."""
    if target.view.ndim != 1 or not is_array(value) or (<ndarray>value).view.ndim == 0:
        return False
    cdef cnp.ndarray source = (<ndarray>value).view
    if source.strides[source.ndim - 1] == target.view.strides[0]:
        return False
    return owner(<ndarray>value) is owner(target) and spans_meet(source, target.view)


# The tests that choose between the steps

cdef inline bint is_for_jit(Op op, Call* call) except -1:
    if not (state.recorders and op.fuses):
        return False
    if type(op) is not ufunc:
        return has_worthy_argument(call.args, call.count)
    cdef ufunc function = <ufunc>op
    return is_simple(function, call) and is_worth_offering(
        <object>call.args[0], second_of(function, call), out_of(function, call), function.contracts
    )


cdef inline bint may_call_tracked_code(Op op, Summary* found) noexcept:
    """Whether NumPy's own function would not do, as a callback may close over a tracked value."""
    return op.calls_back and this_thread.innermost != NULL and not (found.on_device or found.duck)


cdef inline bint names_a_place(Op op, Call* call, Summary* found) except -1:
    """Whether something besides the arrayx operands may choose the result's device."""
    if not found.arrayx and has_default_device():
        return True
    if not op.takes_device:
        return False
    if has_keyword(call, "device"):
        return True
    if not (found.unknown and call.count):
        return False
    first = <object>call.args[0]
    return upper.exchange.is_on_a_foreign_device(first) if op.reads_dlpack else has_cuda_interface(first)


cdef inline bint mixes_places(Op op, Call* call, Summary* found) except -1:
    """Whether some operand has to be moved or copied before a special one can join it."""
    if not has_special(found):
        return False
    if found.flat or op.reads_dlpack or has_keyword(call, "like"):
        return True
    return found.on_device and (found.on_cpu or (op.writes and (found.numpy or found.unknown)))
