# Derivative rules, as the tape and the forward level read them.

cpdef enum:
    # What a formula can ask for, besides an operand by position and a parameter by name.
    OUT = -1
    SHAPE = -2  # of the operand that it differentiates
    REST = -3   # the operands after the first
    STRIDES = -4  # of the operand that it differentiates


@cython.final
cdef class Formula:
    """A linear map of a tangent or a cotangent: `function(g, *needed)`. None means zero."""

    cdef readonly object function
    cdef readonly tuple needs
    # Whether half precision is worked in single, as a step on the way could overflow it.
    cdef bint widens

    def __init__(self, function, needs, widens=False):
        self.function, self.needs, self.widens = function, tuple(needs), widens

    cpdef apply(self, g, list needed):
        if not (self.widens and is_half(g)):
            return self.function(g, *needed)
        return self.function(in_single(g), *[in_single(value) for value in needed])

    cpdef list arguments(self, Py_ssize_t position, operands, out, dict parameters):
        cdef list values = []
        for need in self.needs:
            if type(need) is str:
                values.append(parameters[need])
            elif <int>need >= 0:
                values.append(operands[<int>need])
            elif <int>need == OUT:
                values.append(out)
            elif <int>need == STRIDES:
                values.append(operands[position].strides)
            else:
                values.append(operands[position].shape if <int>need == SHAPE else tuple(operands[1:]))
        return values


@cython.final
cdef class Rule:
    """A formula for each operand in each direction; None where the derivative is zero."""

    cdef readonly tuple pushes, pulls
    # Whether the formulas only multiply by a slope. A complex cotangent is conjugated around that.
    cdef readonly bint is_pointwise

    def __init__(self, pushes, pulls, is_pointwise=False):
        self.pushes, self.pulls, self.is_pointwise = tuple(pushes), tuple(pulls), is_pointwise


@cython.final
cdef class Scattered:
    """A cotangent that is zero except at some indices, so costs no more than they do."""

    cdef tuple indices
    cdef object values

    def __init__(self, tuple indices, values):
        self.indices, self.values = indices, values


cdef object in_single(value):
    dtype = getattr(value, "dtype", None)
    return value.astype(numpy.float32) if dtype is not None and dtype.itemsize == 2 else value


RULES = lazy.Registry()


cpdef Rule rule_for(op):
    name = op.row.name
    cdef PyObject* loaded = PyDict_GetItem(RULES, name)
    return <Rule>loaded if loaded != NULL else RULES[name]


cpdef as_followed(result):
    """`result` as an array that a tracer can hang on; None if it holds integers or truth values."""
    if is_array(result):
        return result if needs_derivative((<ndarray>result).view.descr) else None
    if is_double(result) and type(result) is not float:  # the commonest scalar, for which NumPy's conversion is slow
        element = new_array(cnp.NPY_DOUBLE, 0, NULL, NULL)
        (<double*>element.data)[0] = result
        return wrap_memory(element, PRIVATE, True)
    if isinstance(result, cnp.generic):
        return wrap_memory(cnp.PyArray_FROM_O(result), PRIVATE, True) if needs_derivative(result.dtype) else None
    return wrap(result) if needs_derivative(getattr(result, "dtype", OBJECT)) else None


cdef cnp.dtype OBJECT = numpy.dtype(object)
