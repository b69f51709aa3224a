# What compiled code expects of a Python object. A form that accepts one also fills in its words.

cdef int64_t EXACT = 1LL << 53


cdef class Form:
    """Anything at all."""

    cdef bint accepts(self, value, Run run) except -1:
        return True


@cython.final
cdef class Same(Form):
    cdef object expected
    cdef bint may_be_equal

    def __init__(self, expected, bint may_be_equal=False):
        self.expected, self.may_be_equal = expected, may_be_equal

    cdef bint accepts(self, value, Run run) except -1:
        if value is self.expected or not self.may_be_equal:
            return value is self.expected
        return type(value) is type(self.expected) and value == self.expected


@cython.final
cdef class Alias(Form):
    """The object that another holder has."""

    cdef int holder

    def __init__(self, int holder):
        self.holder = holder

    cdef bint accepts(self, value, Run run) except -1:
        return value is run.objects[self.holder]


@cython.final
cdef class Instance(Form):
    """Of exactly this type. `items` has a holder and a form for each item of a tuple."""

    cdef object kind
    cdef tuple items

    def __init__(self, kind, tuple items=None):
        self.kind, self.items = kind, items

    cdef bint accepts(self, value, Run run) except -1:
        if type(value) is not self.kind or self.items is None:
            return type(value) is self.kind
        if len(value) != len(self.items):
            return False
        for item, (holder, form) in zip(value, self.items):
            run.objects[holder] = item
            if not (<Form?>form).accepts(item, run):
                return False
        return True


cpdef object plain_number(value):
    """NumPy's scalar for one that is deferred, or carries a derivative; anything else itself."""
    if type(value) is Scalar and has_only_derivatives(<ndarray>value, None):
        materialize(<ndarray>value, False, None)
        return (<object>(<ndarray>value).view)[()]
    return value


cdef inline int tag_of(value) noexcept:
    """Past the last, if it is not a number."""
    cdef int tag
    for tag in range(len(kinds)):
        if PyTuple_GET_ITEM(kinds, tag) == <PyObject*>Py_TYPE(value):
            return tag
    return len(kinds)


@cython.final
cdef class NumberForm(Form):
    """Its words are a tag, two parts held as `storage`, which is a dtype's kind, and two links.

    A link is the part's tangent, or its port.
    """

    cdef int tags, word
    cdef char storage
    cdef public bint takes_derivative, needs_derivative

    def __init__(self, kinds, str storage not None, int word):
        self.tags, self.storage, self.word = sum([1 << TAGS[kind] for kind in kinds]), ord(storage), word

    cdef bint accepts(self, value, Run run) except -1:
        cdef Word* words = run.words + self.word
        words[3].real = words[4].real = 0
        if type(value) is Crossing:
            value, words[3].real = (<Crossing>value).number, (<Crossing>value).real
        cdef bint is_tracked = type(value) is Scalar and has_storage(value)
        if is_tracked:
            if not (self.takes_derivative and has_only_derivatives(<ndarray>value, run.derivatives.level)):
                return False
            run.derivatives.take_number(<ndarray>value, words + 3)
        elif self.needs_derivative:
            return False
        if type(value) is Scalar:
            value = plain_number(value)
        cdef int tag = tag_of(value)
        if is_tracked and not self.tags >> tag & 1:  # Python's own numbers become NumPy's to be tracked
            tag = tag_of(value.item()) if type(value) in (FLOAT64, numpy.complex128) else tag
        if not self.tags >> tag & 1:
            return False
        words[0].integer = tag
        cdef char kind = (<char*>DTYPE_KINDS)[tag]
        if kind == b"c":
            words[1].real, words[2].real = value.real, value.imag
            return True
        if self.storage == b"c":
            words[2].real = 0
        if kind == b"f":
            words[1].real = PyFloat_AsDouble(value)
            return True
        try:
            if self.storage == b"u":
                words[1].natural = int(value)
                return True
            words[1].integer = int(value)
        except OverflowError:
            return False
        if self.storage != b"i":
            if not -EXACT <= words[1].integer <= EXACT:
                return False
            words[1].real = <double>words[1].integer
        return True


cpdef cnp.ndarray usable_layout(value):
    """NumPy's array on the same memory, if compiled code can work on `value`; or else None."""
    if type(value) is ndarray:
        if (<ndarray>value).is_standard or (has_storage(value) and not has_only_derivatives(value, None)):
            return None
        value = (<ndarray>value).view
    return value if is_loop_operand(value) and <object>(<cnp.ndarray>value).descr.typeobj in TAGS else None


@cython.final
cdef class ArrayForm(Form):
    """Its words are an address, a shape and strides. None among those allows any number.

    With no strides it must be in C order, and with no `kind` it may be NumPy's or arrayx's.
    """

    cdef object kind
    cdef int typenum, word
    cdef tuple shape, strides

    def __init__(self, kind, cnp.dtype dtype not None, tuple shape not None, tuple strides, int word):
        self.kind, self.typenum, self.shape, self.strides, self.word = kind, dtype.num, shape, strides, word

    cdef bint accepts(self, value, Run run) except -1:
        cdef cnp.ndarray array = usable_layout(value)
        cdef Word* words = run.words + self.word
        cdef int axis, ndim = len(self.shape)
        if array is None or array.ndim != ndim or cnp.PyArray_TYPE(array) != self.typenum:
            return False
        if (self.kind is not None and type(value) is not self.kind) or cnp.PyArray_SIZE(array) >> 44:
            return False
        if has_storage(value) and (run.derivatives is None or self.kind is None):
            return False
        if self.strides is None and not cnp.PyArray_IS_C_CONTIGUOUS(array):
            return False
        words[0].address = array.data
        for axis in range(ndim):
            if array.shape[axis] >> 44 or not allows(self.shape[axis], array.shape[axis]):
                return False
            if self.strides is not None and not allows(self.strides[axis], array.strides[axis]):
                return False
            words[1 + axis].integer, words[1 + ndim + axis].integer = array.shape[axis], array.strides[axis]
        return True


cdef inline bint allows(expected, npy_intp found) except -1:
    return expected is None or <npy_intp>expected == found
