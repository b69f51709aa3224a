# Compact nodes, for small real arrays on the CPU that no other level follows.
#
# On these, making Python objects would cost far more than the arithmetic. So a node is a C struct in
# an arena, with copies of the values that it saves, and a run of them is one `Node` on the tape.
# Every function here may decline, and the general path then records the operation.

cdef struct Span:
    # An operand's shape, and if it is followed, where it lies in its block's shadow.
    npy_intp offset
    int strides[AXES]
    short shape[AXES]
    int index  # of the block, or -1
    int ndim


cdef struct Compact:
    Compact* previous
    PyObject* derivative  # NULL for a write of `inputs[0]` to `output`
    Span output
    Span inputs[2]
    # The operands and the result, in C order. A pointwise op's are broadcast, unless of size 1.
    char* saved[3]
    char itemsize, mode
    bint creates


cdef enum:
    RECENT_COPIES = 16
    SHARED_BYTES = 128  # from which a saved value is compared with the last copy of its memory


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class CompactStore:
    """What the compact nodes of one tape have in common."""

    cdef Arena arena
    cdef list frames  # by the index of a block. Only their shapes and dtypes count.
    cdef char* copies[RECENT_COPIES]
    cdef Py_ssize_t copy_sizes[RECENT_COPIES]

    cdef char* copy_of(self, Small* value, short* shape, int itemsize) except NULL:
        cdef int strides[AXES]
        cdef Py_ssize_t size = size_of(shape) * itemsize
        cdef size_t slot = (<size_t>value.data * <uint64_t>0x9E3779B97F4A7C15ULL) >> 60
        cdef char* copy = self.arena.take(size)
        set_dense_strides(shape, strides, itemsize)
        if size < SHARED_BYTES:
            sweep(False, itemsize, shape, copy, strides, value.data, value.strides)
            return copy
        cdef char* dense = value.data
        if memcmp(strides, value.strides, sizeof(strides)) != 0:
            sweep(False, itemsize, shape, copy, strides, value.data, value.strides)
            dense = copy
        if self.copy_sizes[slot] == size and memcmp(self.copies[slot], dense, size) == 0:
            self.arena.give_back(copy)
            return self.copies[slot]
        if dense != copy:
            memcpy(copy, dense, size)
        self.copies[slot], self.copy_sizes[slot] = copy, size
        return copy


cdef inline CompactStore new_compact_store():
    cdef CompactStore made = CompactStore.__new__(CompactStore)
    made.arena, made.frames = Arena.__new__(Arena), []
    return made


cdef list COMMON_FRAMES = [None] * 64


cdef inline Frame common_frame(Frame frame, Small* array):
    """One with the same shape and dtype, so that the tape need not keep this one. It is in C order."""
    cdef size_t slot = (array.ndim + 5 * array.shape[3] + 11 * array.shape[2] + 17 * array.shape[1]) & 63
    cdef Frame common = <Frame>COMMON_FRAMES[slot]
    if common is not None and common.memory.dtype is frame.memory.dtype and common.memory.ndim == array.ndim:
        if array.ndim == 0 or memcmp(common.memory.shape, frame.memory.shape, array.ndim * sizeof(npy_intp)) == 0:
            return common
    COMMON_FRAMES[slot] = frame
    return frame


cdef inline bint is_real_kind(int kind) noexcept:
    return kind == cnp.NPY_DOUBLE or kind == cnp.NPY_FLOAT


cdef inline bint read_small(cnp.ndarray view, int kind, Small* small) noexcept:
    cdef int axis, skipped = AXES - view.ndim
    cdef npy_intp length, stride, size = 1
    if skipped < 0 or cnp.PyArray_TYPE(view) != kind or not is_number_array(view):
        return False
    small.data, small.ndim = view.data, view.ndim
    small.shape[:] = [1, 1, 1, 1]
    small.strides[:] = [0, 0, 0, 0]
    for axis in range(view.ndim):
        length, stride = view.shape[axis], view.strides[axis]
        if length != 1:
            if not 0 < length <= SMALL_SIZE or not -INT_MAX < stride < INT_MAX:
                return False
            small.shape[skipped + axis], small.strides[skipped + axis], size = length, stride, size * length
    return size <= SMALL_SIZE


cdef inline bint read_operand(value, int kind, Small* small, Number* room) except -1:
    if is_array(value):
        return read_small((<ndarray>value).view, kind, small)
    if is_exact_numpy(value):
        return read_small(<cnp.ndarray>value, kind, small)
    if not (is_double(value) or type(value) is int or isinstance(value, REAL_NUMBERS)):
        return False
    set_number(<char*>room, value, sizeof(double) if kind == cnp.NPY_DOUBLE else sizeof(float))
    small.data, small.ndim = <char*>room, 0
    small.shape[:] = [1, 1, 1, 1]
    small.strides[:] = [0, 0, 0, 0]
    return True


cdef tuple REAL_NUMBERS = (numpy.float32, numpy.integer, bool)


cdef inline PyObject* sole_track(Tape tape, value) noexcept:
    """The tape's tracer of `value`, or None. NULL if another level or a device has a part in it."""
    cdef PyObject* none = <PyObject*>None
    cdef PyObject* array = <PyObject*>value if is_array(value) else none
    cdef PyObject* track = none
    cdef PyObject* tracer
    while array != none:
        if (<ndarray>array).storage is not None:
            tracer = <PyObject*>(<ndarray>array).storage.tracers
            if (<ndarray>array).storage.placement is not None or tracer == none or track != none:
                return NULL
            if (<Tracer>tracer).level is not tape or (<Tracer>tracer).next is not None or (<Track>tracer).spoiled:
                return NULL
            track = tracer
        array = <PyObject*>(<ndarray>array).root
    return track


cdef inline void set_shape(Span* span, Small* array) noexcept:
    span.offset, span.index, span.ndim = 0, -1, array.ndim
    memcpy(span.shape, array.shape, sizeof(span.shape))
    memcpy(span.strides, array.strides, sizeof(span.strides))


cdef inline bint set_place(Span* span, Frame frame, ndarray array) except -1:
    """Complete a span that has the array's shape and strides."""
    cdef Place place = frame.memory
    cdef char* low
    cdef char* high
    cdef int axis
    if place.dtype.type_num != cnp.PyArray_TYPE(array.view):
        return False
    if frame.shadow is place:
        memory_bounds(array.view, &low, &high)
        span.offset = <npy_intp>array.view.data - place.offset
        return <npy_intp>low >= place.offset and <npy_intp>high <= place.offset + frame.size
    if frame.size > INT_MAX:
        return False
    place = locate(frame, array)
    span.offset, place = (0, frame.shadow) if place is None else (place.offset, place)
    for axis in range(place.ndim):
        span.strides[AXES - place.ndim + axis] = place.strides[axis] if place.shape[axis] > 1 else 0
    return True


cdef inline bint takes_compact_nodes(Tape tape) noexcept:
    return tape.alive and tape.region == 0 and tape.watch is None and tape.tracks < INT_MAX and is_eager()


cdef inline int append_compact(Tape tape, Compact* filled) except -1:
    cdef Compact* node = <Compact*>tape.compact.arena.take(sizeof(Compact))
    cdef Node run = None if not tape.nodes else <Node>tape.nodes[len(tape.nodes) - 1]
    if run is None or run.kind != COMPACT:
        run = Node.__new__(Node)
        run.kind, run.op = COMPACT, tape.compact
        tape.nodes.append(run)
    node[0] = filled[0]
    node.previous, run.last = <Compact*>run.last, node
    return 0


cdef inline int follow_small(Tape tape, ndarray array, Small* layout, Span* span) except -1:
    """For a new result, which owns its memory."""
    cdef Frame frame = frame_of(array)
    set_shape(span, layout)
    span.index = tape.tracks
    tape.follow(array, frame, common_frame(frame, layout))
    return 0


cdef Derivative derivative_by_rank(op, Small* values, int count, cnp.dtype dtype, dict parameters):
    cdef Py_ssize_t variant = dtype.type_num + 64 * (1 + values[0].ndim + 8 * values[1].ndim)
    if parameters:  # a reduction's
        for axis in <tuple>parameters["axes"]:
            variant |= 8192 << <int>axis
        variant |= 4096 if parameters["keepdims"] else 0
    elif values[0].ndim > 2 or values[1].ndim > 2:
        return None
    cdef Derivative found = derivative_of(op, variant)
    if found is None:
        shapes = [(2,) * values[position].ndim for position in range(count)]
        shapes.append(eagerly(op, *[numpy.eye(2) if len(s) == 2 else numpy.ones(s) for s in shapes], **(parameters or {})).shape)
        found = new_derivative(op, variant, dtype, shapes, parameters)
    return found


cdef object record_compact(Tape tape, op, first, second, dict parameters, result):
    """The followed result of an op on one or two operands, or None. It may be NumPy's own array."""
    cdef Compact node
    cdef Small values[3]
    cdef Number numbers[2]
    cdef PyObject* track
    cdef int position, needs = 0
    cdef ndarray out
    if is_exact_numpy(result):
        out = wrap_memory(result, PRIVATE)
    elif type(result) is ndarray or is_double(result) or type(result) is FLOAT32:
        out = as_followed(result)
    else:
        return None
    if out is None or out.root is not None or out.storage is not None or not cnp.PyArray_IS_C_CONTIGUOUS(out.view):
        return None
    cdef int kind = cnp.PyArray_TYPE(out.view), count = 1 if second is None else 2
    if not is_real_kind(kind) or not read_small(out.view, kind, &values[2]):
        return None
    cdef Derivative derivative = derivative_of(op, kind)
    if derivative is None:
        derivative = new_derivative(op, kind, out.view.descr, None, None)
    if derivative.operands != count or not (derivative.is_pointwise or derivative.is_by_rank):
        return None
    values[1].ndim = 0
    if not read_operand(first, kind, &values[0], &numbers[0]):
        return None
    if count == 2 and not read_operand(second, kind, &values[1], &numbers[1]):
        return None
    if derivative.is_by_rank and (derivative := derivative_by_rank(op, values, count, out.view.descr, parameters)) is None:
        return None

    node.inputs[1].index = -1
    for position in range(count):
        operand = second if position else first
        set_shape(&node.inputs[position], &values[position])
        if (track := sole_track(tape, operand)) == NULL:
            return None
        if track != <PyObject*>None and derivative.programs[position].exists:
            if not derivative.programs[position].is_traced:
                return None
            if not set_place(&node.inputs[position], (<Track>track).frame, <ndarray>operand):
                return None
            node.inputs[position].index = (<Track>track).index
            needs |= derivative.programs[position].needs
    if node.inputs[0].index < 0 and node.inputs[1].index < 0:
        return None

    node.derivative, node.itemsize = <PyObject*>derivative, sizeof(double) if kind == cnp.NPY_DOUBLE else sizeof(float)
    for position in range(3):
        node.saved[position] = NULL
        if needs & (2 << position):
            spreads = derivative.is_pointwise and size_of(values[position].shape) > 1
            node.saved[position] = tape.compact.copy_of(
                &values[position], values[2 if spreads else position].shape, node.itemsize
            )
    follow_small(tape, out, &values[2], &node.output)
    append_compact(tape, &node)
    return out


cdef object FLOAT32 = numpy.float32


cdef object run_compact(Tape tape, op, UfuncShortcut loops, first, second):
    """Run a ufunc and record it, with no routing."""
    if not takes_compact_nodes(tape) or sole_track(tape, first) == NULL or sole_track(tape, second) == NULL:
        return NotImplemented
    result = loops.apply(
        (<ndarray>first).view if is_array(first) else first, (<ndarray>second).view if is_array(second) else second, None
    )
    if result is NotImplemented or type(result) is BOOL:
        return result
    if (followed := record_compact(tape, op, first, second, None, result)) is not None:
        return followed
    cdef Py_ssize_t before = hide(tape.depth)
    try:
        operands = (first,) if second is None else (first, second)
        return tape.record(op, operands, None, wrap_memory(result, PRIVATE) if is_exact_numpy(result) else result)
    finally:
        hide(before)


cdef object BOOL = numpy.bool


cdef object read_compact(Tape tape, ndarray array, char* address):
    """One element, as a new scalar that is filled from it."""
    cdef Compact node
    cdef Small element
    cdef PyObject* track = sole_track(tape, array)
    cdef int kind = cnp.PyArray_TYPE(array.view)
    if track == NULL or track == <PyObject*>None or not (is_real_kind(kind) and takes_compact_nodes(tape)):
        return NotImplemented
    cdef Frame frame = (<Track>track).frame
    cdef npy_intp offset = <npy_intp>address - frame.memory.offset
    if frame.shadow is not frame.memory or frame.memory.dtype.type_num != kind or not 0 <= offset < frame.size:
        return NotImplemented
    if not is_number_array(array.view):
        return NotImplemented
    cdef ndarray out = wrap_memory(new_array(kind, 0, NULL, NULL), PRIVATE, True)
    node.derivative, node.mode, node.creates = NULL, FILL, True
    node.itemsize = sizeof(double) if kind == cnp.NPY_DOUBLE else sizeof(float)
    read_small(out.view, kind, &element)
    sweep(False, node.itemsize, element.shape, element.data, element.strides, address, element.strides)
    set_shape(&node.inputs[0], &element)
    node.inputs[0].index, node.inputs[0].offset = (<Track>track).index, offset
    follow_small(tape, out, &element, &node.output)
    append_compact(tape, &node)
    return out


cdef bint write_compact(Tape tape, ndarray target, value, int mode) except -1:
    """Run a write with no indices, and record it."""
    cdef Compact node
    cdef Small written, source
    cdef Number number
    cdef int kind = cnp.PyArray_TYPE(target.view)
    cdef PyObject* track = sole_track(tape, target)
    cdef PyObject* source_track = sole_track(tape, value)
    if track == NULL or source_track == NULL or not is_real_kind(kind):
        return False
    if not (read_small(target.view, kind, &written) and read_operand(value, kind, &source, &number)):
        return False
    if not are_distinct(target.view.ndim, target.view.shape, target.view.strides, cnp.PyArray_ITEMSIZE(target.view)):
        return False
    node.derivative, node.mode, node.creates = NULL, mode, track == <PyObject*>None
    node.itemsize = sizeof(double) if kind == cnp.NPY_DOUBLE else sizeof(float)
    set_shape(&node.output, &written)
    set_shape(&node.inputs[0], &source)
    if source_track != <PyObject*>None:
        if not set_place(&node.inputs[0], (<Track>source_track).frame, <ndarray>value):
            return False
        node.inputs[0].index = (<Track>source_track).index
    elif node.creates:
        return False
    cdef Frame frame = frame_of(owner(target)) if node.creates else (<Track>track).frame
    if not set_place(&node.output, frame, target):
        return False
    node.output.index = -1 if node.creates else (<Track>track).index
    store(target, (), value, mode)
    if node.creates:
        # As in `record_write`, another thread may have been first.
        node.creates = (found := <Track>find_tracer(target, tape)) is None
        node.output.index = (tape.follow(owner(target), frame) if node.creates else found).index
    append_compact(tape, &node)
    return True
