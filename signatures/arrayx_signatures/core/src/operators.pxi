# Python's operators. What the shortcut declines goes to NumPy's own operator, so that
# deferral to sparse matrices, pandas and masked arrays follows NumPy's rules exactly.

cdef enum Form:
    FORWARD, REFLECTED, AUGMENTED


cdef dict OPERATORS = {}


@cython.final
cdef class Operator:
    cdef ufunc op
    cdef object forward, backward, augmented

    def __init__(self, str name):
        self.forward = divmod if name == "divmod" else getattr(operator, f"__{name}__")
        self.backward = getattr(numpy_ndarray, f"__r{name}__", None)
        self.augmented = getattr(operator, f"__i{name}__", None)
        OPERATORS[name] = self


cdef Operator ADD = Operator("add"), SUB = Operator("sub"), MUL = Operator("mul")
cdef Operator TRUEDIV = Operator("truediv"), FLOORDIV = Operator("floordiv")
cdef Operator MOD = Operator("mod"), DIVMOD = Operator("divmod")
cdef Operator POW = Operator("pow"), MATMUL = Operator("matmul")
cdef Operator AND = Operator("and"), OR = Operator("or"), XOR = Operator("xor")
cdef Operator LSHIFT = Operator("lshift"), RSHIFT = Operator("rshift")
cdef Operator NEG = Operator("neg"), POS = Operator("pos")
cdef Operator ABS = Operator("abs"), INVERT = Operator("invert")
# In the order of Py_LT to Py_GE.
cdef tuple COMPARISONS = tuple([Operator(name) for name in ("lt", "le", "eq", "ne", "gt", "ge")])


def add_operator(str name, ufunc op):
    (<Operator>OPERATORS[name]).op = op


cdef bint defers_to(other) except -1:
    if is_array(other):
        return False
    if hasattr(type(other), "__array_ufunc__"):
        return type(other).__array_ufunc__ is None
    return getattr(other, "__array_priority__", 0.0) > 0.0


cdef object by_numpy(function, view, other):
    release_spare_blocks()
    try:
        return function(view, other)
    except ValueError as error:
        if not rejects_our_array(error):
            raise
    return function(view, shield_array_likes(other))


cdef tuple OUT = ("out",)


cdef object run_operator(Operator symbol, left, right, Form form):
    """An operator that the fast exit has declined. It is routed as its ufunc is, until the host."""
    cdef ufunc op = symbol.op
    cdef PyObject* args[3]
    args[:] = [<PyObject*>left, <PyObject*>right, <PyObject*>left]
    cdef Call call = new_call(args, op.inputs, <PyObject*>OUT if form == AUGMENTED else NULL)
    cdef Summary found = new_summary(TO_LOOK)
    first, second = unwrap(left, &found, 0), unwrap(right, &found, 0)
    if has_special(&found) and form == FORWARD and found.unknown and defers_to(right):
        return NotImplemented
    if has_special(&found) and form != AUGMENTED and found.duck:
        # A masked array's operators mask more than its ufuncs do.
        if (result := upper.duck_arrays.call(op, (left, right), {}, symbol.forward)) is not NotImplemented:
            return result
    if has_special(&found) or is_for_jit(op, &call):
        if not op.is_bound:
            bind(op)
        if (result := route(op, &call, &found)) is not ON_HOST:
            return sampled(result)
        if (result := run_loops(op, left, right, out_of(op, &call))) is not NotImplemented:
            return result

    if may_keep_views(&found) or found.deferred:
        found = new_summary(TO_EXPOSE if may_keep_views(&found) else TO_READ)
        first, second = unwrap(left, &found, 0), unwrap(right, &found, 0)
    count_numpy_call(op)
    if form == AUGMENTED:
        before_write(<ndarray>left)
        result = by_numpy(symbol.augmented, first, second)
        return sampled(left if result is first else wrap(result))
    if op.inputs == 1:
        result = symbol.forward(first)
    elif form == FORWARD or not is_exact_numpy(second):  # a deferred scalar is now NumPy's
        result = by_numpy(symbol.forward, first, second)
    else:
        result = by_numpy(symbol.backward, second, first)
    return sampled(at_default_device(wrap(result), &found))


cdef inline object operate(Operator symbol, left, right, Form form):
    if has_standard(left, right):
        return operate_on_standard(symbol, left, right, form)
    if is_witnessed() and is_operand(left) and (symbol.op.inputs == 1 or is_operand(right)):
        return operate_witnessed(symbol.forward, (left, right)[: symbol.op.inputs])
    result = try_loops(symbol.op, left, right, None)
    return run_operator(symbol, left, right, form) if result is NotImplemented else result


cdef object operate_on_standard(Operator symbol, left, right, Form form):
    first = ordinary_operand(left, is_on_a_device(right))
    second = first if right is left else ordinary_operand(right, is_on_a_device(left))
    result = try_loops(symbol.op, first, second, None)
    if result is NotImplemented:
        result = run_operator(symbol, first, second, form)
    return to_standard(result)


cdef object unary(Operator symbol, ndarray array):
    return operate(symbol, array, None, FORWARD)


cdef object binary(Operator symbol, ndarray array, other):
    return operate(symbol, array, other, FORWARD)


cdef object reflected(Operator symbol, other, ndarray array):
    if type(other) is complex and type(array) is Scalar and cnp.PyArray_TYPE(array.view) == cnp.NPY_DOUBLE and is_plain(array):
        return symbol.forward(other, float(array))  # `complex` takes NumPy's float64 for a float
    return operate(symbol, other, array, REFLECTED)


cdef bint adds_in_place(ndarray array, ndarray other) except -1:
    """Whether `array += other` is tracked, and needs no cast or check of its own."""
    return (
        level_of(array, level_of(other, None)) is not None and cnp.PyArray_ISFLOAT(array.view)
        and array.view.descr is other.view.descr and cnp.PyArray_SAMESHAPE(array.view, other.view)
    )


cdef object in_place(Operator symbol, ndarray array, other):
    if acts_as_scalar(array):
        return power(array, other, False) if symbol is POW else binary(symbol, array, other)
    if state.standard_arrays and (array.is_standard or is_standard(other)):
        target = ordinary(array)
        operand = target if other is array else ordinary_operand(other, is_on_a_device(array))
        result = in_place(symbol, <ndarray>target, operand)
        return array if result is target else result
    if is_witnessed() and array.extras is not None and is_operand(other) and not is_special_array(other):
        if is_plain(array) and holds_numbers(array.view) and symbol is not MATMUL:
            return update_witnessed(symbol, array, other)
    if try_loops(symbol.op, array, other, array) is not NotImplemented:
        return array
    if is_array(other) and (symbol is ADD or symbol is SUB) and adds_in_place(array, <ndarray>other):
        store(array, (), other if symbol is ADD else unary(NEG, <ndarray>other), ADD_TO)
        return array
    return run_operator(symbol, array, other, AUGMENTED)


cdef object compare(ndarray array, other, int comparison):
    cdef Operator symbol = <Operator>COMPARISONS[comparison]
    cdef Summary found = new_summary(TO_LOOK)
    try:
        return binary(symbol, array, other)
    except TypeError as error:
        if type(error).__name__ != "UFuncTypeError" or comparison not in (Py_EQ, Py_NE):
            raise
    # Where the ufunc has no loop, as for numbers and text, NumPy's operator reads no values.
    result = wrap(symbol.forward(unwrap(array, &found, 0), unwrap(other, &found, 0)))
    placed = other if is_array(other) and on_cpu(array) else array
    result = result.to_device(placed.device) if is_array(result) else result
    return to_standard(result) if has_standard(array, other) else result


# In NumPy 2.1 the operator judges a scalar exponent by its value alone, whatever its type.
cdef bint POWER_IGNORES_TYPE = (numpy.ones(1, "f") ** numpy.float64(2)).dtype == "f"
cdef dict SPECIAL_EXPONENTS = {value: value for value in (-1, 0, 0.5, 1, 2)}


cdef object power(ndarray array, exponent, bint augmented):
    """NumPy's operator takes three exponents to cheaper ufuncs, whose results may differ."""
    if array.is_standard:
        if augmented and not array.stands_for_scalar:
            result = power(target := <ndarray>ordinary(array), exponent, True)
            return array if result is target else result
        return to_standard(power(<ndarray>ordinary_operand(array, is_on_a_device(exponent)), exponent, False))
    if is_witnessed() and not augmented and is_operand(exponent):
        return operate_witnessed(POW.forward, (array, exponent))
    cdef bint inexact = cnp.PyArray_ISFLOAT(array.view) or cnp.PyArray_ISCOMPLEX(array.view)
    if POWER_IGNORES_TYPE and inexact and type(array) is ndarray:
        if not is_array(exponent) and isinstance(exponent, (float, numpy.floating, numpy.integer)):
            exponent = SPECIAL_EXPONENTS.get(exponent, exponent)
    cheaper = None
    if type(exponent) is int and exponent == 2 and not cnp.PyArray_ISBOOL(array.view):
        cheaper = "square"
    elif inexact and type(exponent) is int and exponent == -1:
        cheaper = "reciprocal"
    elif inexact and type(exponent) is float and exponent == 0.5:
        cheaper = "sqrt"
    if cheaper is not None:
        out = array if augmented and type(array) is ndarray else None
        result = try_loops(<ufunc>op_named(cheaper), array, None, out)
        if result is NotImplemented and (not is_plain(array) or is_worth_offering(array, None, out)):
            result = op_named(cheaper)(array) if out is None else op_named(cheaper)(array, out=out)
        if result is not NotImplemented:
            return result
    elif cnp.PyArray_ISBOOL(array.view) and type(exponent) is int and not augmented:
        if is_plain(array):
            return wrap(peek(array) ** exponent)
        if exponent == 2 and type(array) is ndarray:
            return op_named("square")(array)
    return in_place(POW, array, exponent) if augmented else binary(POW, array, exponent)
