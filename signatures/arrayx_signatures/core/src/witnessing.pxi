# A tape with a memory limit would rather compute a constant again than keep it. So it is a
# *witness*: it is shown the calls and writes that no level follows. It may miss any of them, since
# it trusts an array only while the memory is private and it has seen every announced write.

cdef inline Level witness_of_thread():
    """The innermost level, if it is a witness and is not hidden."""
    if not state.levels or this_thread.innermost == NULL:
        return None
    if not (<Level>this_thread.innermost).witnesses or (<Level>this_thread.innermost).depth >= this_thread.ceiling:
        return None
    return <Level>this_thread.innermost


cdef inline bint is_witnessed() noexcept:
    return state.levels and witness_of_thread() is not None


cdef object unwitnessed(function, tuple args, dict kwargs):
    cdef Level witness = witness_of_thread()
    if witness is None:
        return function(*args, **kwargs)
    witness.witnesses = False
    try:
        return function(*args, **kwargs)
    finally:
        witness.witnesses = True


cdef object call_witnessed(Op op, Call* call):
    cdef Level witness = witness_of_thread()
    cdef Summary found = new_summary(TO_LOOK)
    cdef tuple args = positional_of(call)
    cdef dict kwargs = keywords_of(call)
    cdef Py_ssize_t side_effects = state.side_effects
    unwrap(args, &found, 0)
    again = None
    if op.draws and not found.tracked:
        again = witness.before_draw(op, args)
    elif op.plans is not None and not (op.writes or has_out(op, call)):
        again = op
    witness.witnesses = found.tracked  # a body that it follows may make constants of its own
    try:
        result = enter_ufunc(<ufunc>op, call) if type(op) is ufunc else enter_op(op, call)
    finally:
        witness.witnesses = True
    if again is op and state.side_effects != side_effects:
        return result  # such as dropout's draw
    if again is not None and type(result) is ndarray and not has_default_device():
        witness.witness(again, args[1:] if op.receiver is not None else args, kwargs, result)
    return result


cdef object operate_witnessed(function, tuple operands):
    """For an operator, given as Python's function for it."""
    result = unwitnessed(function, operands, {})
    if type(result) is ndarray and not has_default_device():
        witness_of_thread().witness(function, operands, None, result)
    return result


cdef object update_witnessed(Operator symbol, ndarray array, other):
    """`array += other` and the like on a constant, as steps that a witness can repeat."""
    try:
        updated = operate_witnessed(Updated(symbol.augmented), (array, other)) if is_writable(array.view) else None
    except (FloatingPointError, Warning):  # which NumPy raises after it has written
        updated = None
    if updated is None:
        return unwitnessed(symbol.augmented, (array, other), {})
    store(array, (), updated, ASSIGN)
    return array


@cython.final
cdef class Updated:
    """An augmented assignment to a copy."""

    cdef object augmented

    def __init__(self, augmented):
        self.augmented = augmented

    def __call__(self, array, other):
        return self.augmented(duplicate(array), other)
