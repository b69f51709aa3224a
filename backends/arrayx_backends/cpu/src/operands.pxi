# Arrays and scalars in the one form that the loops take.

cdef enum:
    MAX_LOOP_DIMS = 12
    MAX_OPERANDS = 4
    # Type codes are NumPy's type numbers, then BFLOAT16, then the Python scalars that NumPy types weakly.
    WEAK_INT = 25
    WEAK_FLOAT = 26
    WEAK_COMPLEX = 27
    TYPE_CODES = 28


cdef struct Operand:
    int kind
    int ndim
    char* data
    npy_intp* shape
    npy_intp* strides
    Number value  # where a scalar is kept


cdef npy_intp ITEMSIZE[WEAK_INT]
cdef dict SCALAR_KINDS = {}
cdef list TYPE_FOR_CODE = [cnp.PyArray_DescrFromType(code) for code in range(BFLOAT16)]

for code, described in enumerate(TYPE_FOR_CODE):
    ITEMSIZE[code] = described.itemsize
    if code == NPY_HALF or (code <= cnp.NPY_CDOUBLE and code != cnp.NPY_LONGDOUBLE):
        SCALAR_KINDS[described.type] = code
TYPE_FOR_CODE += [None, int, float, complex]
ITEMSIZE[BFLOAT16] = 2


cdef extern from "capi.h":
    bint is_number_array "ax_is_loop_operand" (object)
    npy_intp count_elements "ax_count_elements" (cnp.ndarray)
    int pack "PyArray_Pack" (cnp.dtype dtype, void* address, object value)


cdef inline bint is_inexact(int kind) noexcept nogil:
    return kind >= cnp.NPY_FLOAT and kind < WEAK_INT


cdef inline bint is_real_float(int kind) noexcept nogil:
    return kind == cnp.NPY_DOUBLE or kind == cnp.NPY_FLOAT


cdef inline bint is_float_array(value) noexcept:
    return is_number_array(value) and is_real_float(cnp.PyArray_TYPE(<cnp.ndarray>value))


cdef inline bint read_array(value, Operand* operand) noexcept:
    if not is_loop_array(value) or (<cnp.ndarray>value).ndim > MAX_LOOP_DIMS:
        return False
    operand.kind = kind_in(value)
    operand.ndim = (<cnp.ndarray>value).ndim
    operand.data = (<cnp.ndarray>value).data
    operand.shape = (<cnp.ndarray>value).shape
    operand.strides = (<cnp.ndarray>value).strides
    return True


cdef inline bint read_operand(value, Operand* operand) except -1:
    if is_exact_numpy(value):
        return read_array(value, operand)
    operand.ndim = 0
    operand.data = <char*>&operand.value
    if is_double(value):
        operand.kind = WEAK_FLOAT if type(value) is float else <int>cnp.NPY_DOUBLE
        operand.value.parts[0] = PyFloat_AS_DOUBLE(value)
    elif type(value) is int:
        operand.kind = WEAK_INT
        return read_integer(value, &operand.value.integer)
    elif type(value) is bool:
        operand.kind = cnp.NPY_BOOL
        operand.data[0] = value is True
    elif type(value) is complex:
        operand.kind = WEAK_COMPLEX
        operand.value.parts[0], operand.value.parts[1] = PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value)
    elif isinstance(value, cnp.generic) and type(value) in SCALAR_KINDS:
        operand.kind = SCALAR_KINDS[type(value)]
        if operand.kind == BFLOAT16:  # of a type that is not NumPy's, ScalarAsCtype gives an address
            pack(BFLOAT16_DTYPE, operand.data, value)
        else:
            cnp.PyArray_ScalarAsCtype(value, operand.data)
    else:
        return False
    return True


cdef inline bint materialize(Operand* operand, int kind) noexcept:
    """Give a weak scalar the type `kind`. False if NumPy would warn or raise about that."""
    if operand.kind < WEAK_INT:
        return True
    if operand.kind == WEAK_INT:
        if not is_inexact(kind):
            return settle_integer(operand, kind)
        if kind == BFLOAT16 and not -(1 << 24) < operand.value.integer < 1 << 24:
            return False  # ml_dtypes rounds it otherwise than a float
        operand.value.parts[0] = <double>operand.value.integer
    if operand.kind != WEAK_COMPLEX:
        operand.value.parts[1] = 0
    elif kind < cnp.NPY_CFLOAT or is_half(kind):
        return False
    operand.kind = kind
    if kind == cnp.NPY_FLOAT or kind == cnp.NPY_CFLOAT:
        return narrow_to_single(&operand.value)
    if is_half(kind):
        return narrow_to_half(&operand.value, kind)
    return kind == cnp.NPY_DOUBLE or kind == cnp.NPY_CDOUBLE


cdef bint narrow_to_half(Number* number, int kind) noexcept:
    cdef double value = number.parts[0]
    is_normal = value == 0 or (1e-4 < fabs(value) <= 65504 if kind == NPY_HALF else 1e-37 < fabs(value) < 1e38)
    cdef float single = <float>value if is_normal else 0
    if kind == BFLOAT16 and single != value and (<cnp.uint32_t*>&single)[0] & 0xFFFF == 0x8000:
        return False  # ml_dtypes rounds it twice in a ufunc, and once in an assignment
    return is_normal and pack(TYPE_FOR_CODE[kind], number, value) == 0


cdef bint narrow_to_single(Number* number) noexcept:
    cdef double real = number.parts[0], imag = number.parts[1]
    if (isfinite(real) and fabs(real) > FLT_MAX) or (isfinite(imag) and fabs(imag) > FLT_MAX):
        return False
    number.single[0], number.single[1] = <float>real, <float>imag
    return True


cdef bint settle_integer(Operand* operand, int kind) noexcept:
    cdef long long value = operand.value.integer
    cdef int bits = 8 * ITEMSIZE[kind]
    if kind == cnp.NPY_BOOL:
        bits = 1
    if kind == cnp.NPY_BOOL or cnp.PyTypeNum_ISUNSIGNED(kind):
        if value < 0 or (bits < 64 and value >> bits):
            return False
    elif bits < 64 and not -(1LL << (bits - 1)) <= value < (1LL << (bits - 1)):
        return False
    if bits <= 8:
        (<cnp.int8_t*>operand.data)[0] = <cnp.int8_t>value
    elif bits == 16:
        (<cnp.int16_t*>operand.data)[0] = <cnp.int16_t>value
    elif bits == 32:
        (<cnp.int32_t*>operand.data)[0] = <cnp.int32_t>value
    operand.kind = kind
    return True


cdef bint read_axis(value, int ndim, int* axis) noexcept:
    cdef npy_intp given
    if not read_integer(value, &given) or not -ndim <= given < ndim:
        return False
    axis[0] = given + ndim if given < 0 else given
    return True


cdef bint may_write(out, value) except -1:
    """Whether `out` can be written while `value` is read element by element."""
    cdef int axis
    if value is out or not is_exact_numpy(value):
        return True
    cdef cnp.ndarray target = <cnp.ndarray>out, source = <cnp.ndarray>value
    if not spans_meet(target, source):
        return True
    if target.data != source.data or target.ndim != source.ndim:
        return False
    for axis in range(target.ndim):
        if target.shape[axis] != source.shape[axis] or target.strides[axis] != source.strides[axis]:
            return False
    return cnp.PyArray_ITEMSIZE(target) == cnp.PyArray_ITEMSIZE(source)
