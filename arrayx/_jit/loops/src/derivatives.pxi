# What a run of compiled code has to do with the transform that differentiates it.

cdef Level sole_level():
    """The one transform that this thread is inside, if compiled code can run under it."""
    levels, ceiling = active_levels(), hide(0)
    hide(ceiling)
    if len(levels) != 1 or (<Level>levels[0]).depth >= ceiling:  # a `custom_vjp` hides it
        return None
    level = levels[0]
    if isinstance(level, Tape):
        return level if takes_compiled_nodes(level) else None
    return level if isinstance(level, Forward) and level.watch is None else None


cdef bint has_only_derivatives(ndarray array, Level level) except -1:
    """Whether all that is special about it is a derivative: that of `level`, if one is given."""
    cdef Tracer tracer
    while array is not None:
        tracer = array.storage.tracers if keeps_storage(array) else None
        if array.storage is not None and array.storage.placement is not None:
            return False
        while tracer is not None:
            if tracer.level.batches:
                return False
            if level is not None and tracer.level.alive and (tracer.level is not level or tracer.spoiled):
                return False
            tracer = tracer.next
        array = array.root
    return True


cdef inline bint has_storage(value) noexcept:
    return is_array(value) and keeps_storage(root_of(<ndarray>value))


cdef bint is_part_of_block(ndarray array) except -1:
    """Whether each of its elements has one of its own in the shadow of the block."""
    cdef ndarray root = root_of(array)
    try:
        if array is not root:
            locate(frame_of(root), array)
    except (TypeError, ValueError):
        return False
    return has_distinct_elements(array.view) and has_distinct_elements(root.view)


cdef inline npy_intp offset_in_block(ndarray array) noexcept:
    return array.view.data - root_of(array).view.data


cdef class Derivation:
    """Which of a variant's holders carry derivatives. The fields are described in `derivatives/`."""

    cdef public bint is_reverse, is_careful
    cdef public frozenset carriers, changed, buffers
    cdef public tuple arrays, tracked, shadowed, overlaps, saved, rewound
    cdef public int first_word, holders

    cpdef str obstacle(self, Level level, list objects):
        """What keeps the code from running on these inputs, if anything."""
        for holder in self.arrays:
            array = objects[holder]
            if has_storage(array):
                if holder not in self.carriers or not has_only_derivatives(array, level):
                    return "an array has a derivative that it cannot follow"
            elif holder not in self.changed:
                if holder in self.tracked:
                    return "an array carries no derivative"
                continue
            if type(array) is not ndarray:
                return "it writes a derivative to an array of NumPy's"
            if not is_part_of_block(array):
                return "an array with a derivative has an element twice, or is another's bytes"
        for first, second in self.overlaps:
            one, other = objects[first], objects[second]
            if spans_meet(layout_in(one), layout_in(other)):
                if type(one) is not ndarray or type(other) is not ndarray or root_of(one) is not root_of(other):
                    return "it writes to memory that it also reaches as a constant"
                if not (is_part_of_block(one) and is_part_of_block(other)):
                    return "it writes to memory that it also reaches twice over, or as bytes"
        return None


cdef class Derivatives:
    """Those of one run."""

    cdef Derivation derivation
    cdef Level level
    cdef object derived  # of the handover that is being made
    cdef object flags  # of the exit, once that is reached

    cdef int begin(self, Run run) except -1:
        """For inputs that have been accepted."""
        return 0

    cdef list gaining(self, Run run):
        """The arrays that may get a derivative. They come first, as others may be views of them."""
        return [run.objects[holder] for holder in self.derivation.shadowed if holder in self.derivation.changed]

    cdef int take_number(self, ndarray scalar, Word* links) except -1:
        """Fill in a word for each of its parts."""
        return 0

    cdef int open(self, derived, Run run) except -1:
        """Begin a handover."""
        self.derived = derived
        return 0

    cdef int give_number(self, ndarray scalar, int real, int imag, Run run) except -1:
        """Its parts were at these places."""
        return 0

    cdef int give_buffer(self, int holder, Run run) except -1:
        return 0

    cdef object item_for(self, items, number, Run run):
        """What to put in a list, for a real number with a derivative."""

    cdef int finish(self, Run run, int way) except -1:
        """`way` is the instruction that it left by; negative if it could not go on."""
        return 0


cdef bint is_tracked_at(int place, Run run) except -1:
    flags = run.derivatives.flags
    if flags and place in flags:
        return run.outputs[<int>flags[place]].integer != 0
    return place in run.derivatives.derived


cdef object with_derivative(number, int real, int imag, Run run):
    """A number that is being handed over, as a tracked scalar if either part carries a derivative."""
    if not ((is_tracked_at(real, run) or is_tracked_at(imag, run)) and isinstance(number, INEXACT)):
        return number
    cdef ndarray scalar = tracked_form(number)
    run.derivatives.give_number(scalar, real, imag, run)
    return scalar


cdef inline ndarray tracked_form(number):
    """A scalar that a tracer can hang on."""
    return wrap_memory(cnp.PyArray_FROM_O(number), PRIVATE, True)


cdef tuple INEXACT = (float, complex, numpy.inexact)


cdef cnp.ndarray zeroed(int kind, npy_intp length):
    cdef cnp.ndarray array = new_array(kind, 1, &length, NULL)
    memset(array.data, 0, cnp.PyArray_NBYTES(array))
    return array


cdef inline object form_of(array):
    """Its strides, or None if it is in C order."""
    return None if array is None or cnp.PyArray_IS_C_CONTIGUOUS(layout_in(array)) else array.strides


cdef cnp.ndarray blank_like(cnp.ndarray like, tuple strides):
    if strides is None:
        return new_array(cnp.PyArray_TYPE(like), like.ndim, like.shape, NULL)
    reaches = [max(like.shape[axis] - 1, 0) * strides[axis] for axis in range(like.ndim)]
    memory = numpy.empty(sum(map(abs, reaches)) + like.itemsize, numpy.uint8)
    return numpy.ndarray((<object>like).shape, like.descr, memory, -sum([min(x, 0) for x in reaches]), strides)


cdef cnp.ndarray laid_out(array, tuple form, bint must_copy=False):
    """Its values, with the strides that a kernel was compiled for. Copies and shadows have no gaps."""
    if is_array(array):
        materialize(<ndarray>array, False, None)
    if form_of(array) == form and not must_copy:
        return layout_in(array)
    cnp.PyArray_CopyInto(copy := blank_like(layout_in(array), form), layout_in(array))
    return copy


cdef int put_back(ndarray shadow, cnp.ndarray changed) except -1:
    if changed is not shadow.view:
        cnp.PyArray_CopyInto(shadow.view, changed)
    return 0


@cython.final
cdef class Tangents(Derivatives):
    """Forward mode. Each buffer has a twin for its tangent, `holders` further on."""

    cdef dict shadows  # by the identity of a block: its tangent, and what the kernel has for that
    cdef list zeros

    cdef int begin(self, Run run) except -1:
        cdef Word* word = run.words + self.derivation.first_word
        self.shadows, self.zeros = {}, []
        for array in self.gaining(run):
            self.level.writable_tangent(root_of(array))
        for holder in self.derivation.shadowed:
            array = run.objects[holder]
            if has_storage(array):
                if (key := id(root := root_of(array))) not in self.shadows:
                    materialize(<ndarray?>(shadow := self.level.writable_tangent(root)), True, None)
                    self.shadows[key] = shadow, laid_out(shadow, form_of(root))
                word.address = (<cnp.ndarray>self.shadows[key][1]).data + offset_in_block(array)
            else:
                self.zeros.append(zeros := blank_like(layout_in(array), form_of(array)))
                cnp.PyArray_FillWithScalar(zeros, 0)
                word.address = zeros.data
            word += 1
        return 0

    cdef int finish(self, Run run, int way) except -1:
        for shadow, changed in self.shadows.values():
            put_back(shadow, changed)
        totals["pushes"] += 1
        return 0

    cdef int take_number(self, ndarray scalar, Word* links) except -1:
        if (tangent := self.level.tangent_of(scalar)) is not None:
            tangent = complex(tangent)
            links[0].real, links[1].real = tangent.real, tangent.imag
        return 0

    cdef int give_number(self, ndarray scalar, int real, int imag, Run run) except -1:
        parts = [run.outputs[<int>self.derived[x]].real if x in self.derived else 0.0 for x in (real, imag)]
        tangent = complex(*parts) if cnp.PyArray_ISCOMPLEX(scalar.view) else parts[0]
        self.level.follow(scalar, scalar.dtype.type(tangent))
        return 0

    cdef object item_for(self, items, number, Run run):
        tangent = run.outputs[0].real
        self.level.follow(scalar := tracked_form(number), scalar.dtype.type(tangent))
        return scalar

    cdef int give_buffer(self, int holder, Run run) except -1:
        cdef int twin = holder + self.derivation.holders
        run.buffers[twin].capacity = -1
        self.level.follow(run.objects[holder], wrap_memory(run.objects[twin], PRIVATE))
        return 0
