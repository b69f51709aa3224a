# Python's operators. What the shortcut declines goes to NumPy's own operator, so that
# deferral to sparse matrices, pandas and masked arrays follows NumPy's rules exactly.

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


cdef inline object as_array(result):
    """Operators on 0-d arrays give 0-d arrays, where NumPy gives scalars."""
    cdef ndarray array
    if type(result) is Scalar:
        array = wrap_view((<ndarray>result).view, root_of(<ndarray>result))
    elif isinstance(result, cnp.generic) and isinstance(result, NUMBER_SCALARS):
        array = wrap_view(cnp.PyArray_FROM_O(result), None)
    else:
        return tuple([as_array(part) for part in <tuple>result]) if type(result) is tuple else result
    array.stands_for_scalar = True
    return array


cdef tuple NUMBER_SCALARS = (numpy.number, numpy.bool)


cdef inline object keep_zero_d(result, ndarray array):
    return as_array(result) if array.view.ndim == 0 and type(array) is ndarray else result


cdef bint defers_to(other) except -1:
    if is_array(other):
        return False
    if hasattr(type(other), "__array_ufunc__"):
        return type(other).__array_ufunc__ is None
    return getattr(other, "__array_priority__", 0.0) > 0.0


cdef object by_numpy(function, view, other):
    release_spare_blocks()
    count_numpy_call()
    try:
        return function(view, other)
    except ValueError as error:
        if not rejects_our_array(error):
            raise
    return function(view, shield_array_likes(other))


cdef inline object try_fast(ufunc op, first, second):
    result = try_loops(op, first, second, None)
    return try_level(op, first, second) if result is NotImplemented else result


cdef object with_special(Operator symbol, left, right, Survey* survey):
    if not survey.duck:
        return symbol.op(left, right)
    # A masked array's operators mask more than its ufuncs do.
    result = duck_arrays().call(symbol.op, (left, right), {}, symbol.forward)
    return symbol.op(left, right) if result is NotImplemented else result


cdef object unary(Operator symbol, ndarray array):
    cdef Survey survey
    result = try_fast(symbol.op, array, None)
    if result is NotImplemented:
        survey = new_survey()
        note(array, &survey)
        if survey.special:
            result = symbol.op(array)
        else:
            count_numpy_call()
            result = at_default_device(wrap(symbol.forward(array.view)), &survey)
    return keep_zero_d(result, array)


cdef object binary(Operator symbol, ndarray array, other):
    cdef Survey survey
    result = try_fast(symbol.op, array, other)
    if result is NotImplemented:
        survey = new_survey()
        left, right = unwrap(array, &survey, 0), unwrap(other, &survey, 0)
        if not survey.special:
            result = at_default_device(wrap(by_numpy(symbol.forward, left, right)), &survey)
        elif not defers_to(other):
            result = with_special(symbol, array, other, &survey)
    return keep_zero_d(result, <ndarray>other if type(array) is Scalar and type(other) is ndarray else array)


cdef object reflected(Operator symbol, other, ndarray array):
    cdef Survey survey
    result = try_fast(symbol.op, other, array)
    if result is NotImplemented:
        survey = new_survey()
        left = unwrap(other, &survey, 0)
        note(array, &survey)
        if survey.special:
            result = with_special(symbol, other, array, &survey)
        else:
            result = at_default_device(wrap(by_numpy(symbol.backward, array.view, left)), &survey)
    return keep_zero_d(result, array)


cdef bint adds_in_place(ndarray array, ndarray other) except -1:
    """Whether `array += other` is tracked, and needs no cast or check of its own."""
    return (
        level_of(array, level_of(other, None)) is not None and cnp.PyArray_ISFLOAT(array.view)
        and array.view.descr is other.view.descr and cnp.PyArray_SAMESHAPE(array.view, other.view)
    )


cdef object in_place(Operator symbol, ndarray array, other):
    cdef Survey survey
    if type(array) is Scalar or array.stands_for_scalar:
        return power(array, other, False) if symbol is POW else binary(symbol, array, other)
    if try_loops(symbol.op, array, other, array) is not NotImplemented:
        return array
    if is_array(other) and (symbol is ADD or symbol is SUB) and adds_in_place(array, <ndarray>other):
        store(array, (), other if symbol is ADD else unary(NEG, <ndarray>other), ADD_TO)
        return array
    survey = new_survey()
    left, right = unwrap(array, &survey, 0), unwrap(other, &survey, 0)
    if survey.special:
        return symbol.op(array, other, out=array)
    result = by_numpy(symbol.augmented, left, right)
    return array if result is left else wrap(result)


cdef object compare(ndarray array, other, int comparison):
    cdef Operator symbol = <Operator>COMPARISONS[comparison]
    cdef Survey survey
    try:
        return binary(symbol, array, other)
    except TypeError as error:
        if type(error).__name__ != "UFuncTypeError" or symbol.op.row.name not in ("equal", "not_equal"):
            raise
    # Where the ufunc has no loop, as for numbers and text, NumPy's operator reads no values.
    survey = new_survey()
    result = wrap(symbol.forward(unwrap(array, &survey, 0), unwrap(other, &survey, 0)))
    placed = other if is_array(other) and on_cpu(array) else array
    return result.to_device(placed.device) if is_array(result) else result


# In NumPy 2.1 the operator judges a scalar exponent by its value alone, whatever its type.
cdef bint POWER_IGNORES_TYPE = (numpy.ones(1, "f") ** numpy.float64(2)).dtype == "f"
cdef dict SPECIAL_EXPONENTS = {value: value for value in (-1, 0, 0.5, 1, 2)}


cdef object power(ndarray array, exponent, bint augmented):
    """NumPy's operator takes three exponents to cheaper ufuncs, whose results may differ."""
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
        if augmented and type(array) is ndarray and not array.stands_for_scalar:
            result = try_loops(<ufunc>ROWS[cheaper], array, None, array)
        else:
            result = try_fast(<ufunc>ROWS[cheaper], array, None)
        if result is not NotImplemented:
            return keep_zero_d(result, array)
        if not on_cpu(array):
            if augmented and type(array) is ndarray and not array.stands_for_scalar:
                return ROWS[cheaper](array, out=array)
            return keep_zero_d(ROWS[cheaper](array), array)
    elif cnp.PyArray_ISBOOL(array.view) and type(exponent) is int and not augmented:
        if is_plain(array):
            return keep_zero_d(wrap(array.view ** exponent), array)
        if exponent == 2 and type(array) is ndarray:
            return keep_zero_d(ROWS["square"](array), array)
    return in_place(POW, array, exponent) if augmented else binary(POW, array, exponent)
