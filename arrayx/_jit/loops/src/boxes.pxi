# Making Python objects of what compiled code hands over. Each `int` here is a place in `outputs`.

cdef class Box:
    """Gives an object that is known beforehand."""

    cdef object value

    def __init__(self, value):
        self.value = value

    cdef object make(self, Run run):
        return self.value


@cython.final
cdef class HeldBox(Box):
    cdef int holder

    def __init__(self, int holder):
        self.holder = holder

    cdef object make(self, Run run):
        if type(run.derivatives) is Pullback:
            (<Pullback>run.derivatives).reveal(run.objects[self.holder])
        return run.objects[self.holder]


@cython.final
cdef class NumberBox(Box):
    cdef char storage
    cdef int tag, real, imag

    def __init__(self, str storage not None, int tag, int real, int imag=-1):
        self.storage, self.tag, self.real, self.imag = ord(storage), tag, real, imag

    cdef object make(self, Run run):
        cdef Word word = run.outputs[self.real]
        cdef int tag = run.outputs[self.tag].integer
        if self.storage == b"c" and (<char*>DTYPE_KINDS)[tag] == b"c":
            number = kinds[tag](complex(word.real, run.outputs[self.imag].real))
        else:
            number = real_number(tag, b"f" if self.storage == b"c" else self.storage, word)
        return number if run.derivatives is None else with_derivative(number, self.real, self.imag, run)


cdef inline object real_number(int tag, char storage, Word word):
    kind = kinds[tag]
    if storage == b"f":
        return word.real if kind is float else new_scalar(cnp.NPY_DOUBLE, &word) if kind is FLOAT64 else kind(word.real)
    if storage == b"u":
        return kind(word.natural)
    return word.integer if kind is int else new_scalar(cnp.NPY_INT64, &word) if kind is INT64 else kind(word.integer)


@cython.final
cdef class ArrayBox(Box):
    """`places` are of the holder, `is_whole`, `is_ours`, the offset, the shape and the strides.

    A borrowed array is a plain view, for a callee that keeps nothing.
    """

    cdef cnp.dtype dtype
    cdef tuple places
    cdef bint is_borrowed, is_read_only

    def __init__(self, cnp.dtype dtype not None, tuple places not None, bint is_borrowed, bint is_read_only):
        self.dtype, self.places, self.is_borrowed, self.is_read_only = dtype, places, is_borrowed, is_read_only

    cdef inline npy_intp word(self, Run run, int position) except? -1:
        return run.outputs[<int>self.places[position]].integer

    cdef object make(self, Run run):
        cdef npy_intp shape[MAX_DIMS]
        cdef npy_intp strides[MAX_DIMS]
        cdef int axis, ndim = (len(self.places) - 4) // 2, holder = self.word(run, 0)
        cdef bint is_whole = self.word(run, 1), is_ours = self.word(run, 2)
        held = run.objects[holder]
        cdef cnp.ndarray layout = layout_in(held)
        for axis in range(ndim):
            shape[axis], strides[axis] = self.word(run, 4 + axis), self.word(run, 4 + ndim + axis)
            is_whole = is_whole and layout.shape[axis] == shape[axis]  # a buffer may have been larger
        if not is_whole:
            layout = strided_layout(layout, self.word(run, 3), ndim, shape, strides, self.dtype)
        if self.is_read_only:
            cnp.PyArray_CLEARFLAGS(layout, cnp.NPY_ARRAY_WRITEABLE)
        if self.is_borrowed:
            return layout
        cdef bint carries = run.derivatives is not None and holder in run.derivatives.derivation.carriers
        is_ours |= carries and (run.buffers[holder].capacity >= 0 or has_storage(held))
        if run.buffers[holder].capacity >= 0:
            run.buffers[holder].capacity = -1
            if is_ours:
                held = run.objects[holder] = wrap_memory(held, PRIVATE)
            if carries:
                run.derivatives.give_buffer(holder, run)
        if is_whole:
            array = held
        else:
            array = wrap_view(layout, <ndarray>held) if type(held) is ndarray else layout
        if is_ours != (type(array) is ndarray):
            array = wrap(array) if is_ours else to_numpy(array)
        return run.made.setdefault(self, array)


@cython.final
cdef class CallBox(Box):
    """Gives `function(*items)`, once however many variables have it."""

    cdef tuple items

    def __init__(self, function, tuple items not None):
        self.value, self.items = function, items

    cdef object make(self, Run run):
        if self not in run.made:
            run.made[self] = self.value(*make_all(self.items, run))
        return run.made[self]


@cython.final
cdef class MixedBox(Box):
    cdef int tag

    def __init__(self, int tag, tuple options not None):
        self.tag, self.value = tag, options

    cdef object make(self, Run run):
        return (<Box?>self.value[run.outputs[self.tag].integer]).make(run)


cdef inline list make_all(tuple boxes, Run run):
    return [(<Box?>box).make(run) for box in boxes]


cdef class Handover:
    cdef tuple boxes
    cdef bytes constants

    def __init__(self, tuple boxes not None, bytes constants not None):
        self.boxes, self.constants = boxes, constants

    cdef list take(self, Run run, derived):
        if run.derivatives is not None:
            run.derivatives.open(derived, run)
        memcpy(<char*>run.outputs - len(self.constants), <char*>self.constants, len(self.constants))
        try:
            return make_all(self.boxes, run)
        finally:
            if run.made:
                run.made.clear()
