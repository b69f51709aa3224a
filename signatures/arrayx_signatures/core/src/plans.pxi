# Repeating a call on a device without planning it again.
#
# A planner's choices follow from the dtypes and layouts of the operands. So the first time that it
# sees them, `planning/observer.py` notes which blocks it allocates and which kernels it launches.
# Later calls with the same key only repeat those steps, on their own operands' memory.

cdef enum:
    MAX_KEY_WORDS = 256
    MAX_PLANS = 512  # for one op
    LARGEST_HALF = 65504
    ALIGNMENT = 16   # the largest element


cdef enum Tag:
    # What an argument is, as the first word of its part of a key.
    ARRAY, SEQUENCE, NUMBER, SLICE, CONSTANT


cdef tuple CONSTANT_TYPES = (str, bool, type(None), type(Ellipsis), type(NO_VALUE), type, ufunc)
cdef object UNPLANNED = object()  # in place of a plan, for a call that needs more than launches


@cython.final
@cython.freelist(4)
cdef class Key:
    """Everything about a call's arguments that a planner may look at."""

    cdef npy_intp words[MAX_KEY_WORDS]
    cdef int length
    cdef list constants, numbers
    cdef list arrays, placements

    cdef inline bint add(self, npy_intp word) noexcept:
        if self.length == MAX_KEY_WORDS:
            return False
        self.words[self.length] = word
        self.length += 1
        return True

    cdef bint describe(self, value) except -1:
        """False for an argument that a key cannot stand for."""
        if is_array(value):
            return self.describe_array(<ndarray>value)
        if type(value) is tuple or type(value) is list:
            if not (self.add(SEQUENCE) and self.add(2 * len(value) + (type(value) is list))):
                return False
            for item in value:
                if not self.describe(item):
                    return False
            return True
        if type(value) is slice:
            return self.add(SLICE) and self.describe((value.start, value.stop, value.step))
        if type(value) is int or type(value) is float or type(value) is complex or is_scalar_operand(value):
            self.numbers.append(value)
            self.constants.append(type(value))
            return self.add(NUMBER)
        if type(value) in CONSTANT_TYPES or (isinstance(value, cnp.dtype) and value.isbuiltin):
            self.constants += (type(value), value)  # a dtype is equal to many other things
            return self.add(CONSTANT)
        return False

    cdef bint describe_array(self, ndarray array) except -1:
        cdef cnp.ndarray view = array.view
        cdef int axis, first = 0
        place = placement(array)
        if place is None or array.is_standard or count_elements(view) == 0 or self.length + 6 + 2 * view.ndim > MAX_KEY_WORDS:
            return False
        if not self.arrays:
            self.constants += (place.backend, place.device)
        elif place.device != self.placements[0].device or place.backend is not self.placements[0].backend:
            return False
        self.arrays.append(array)
        self.placements.append(place)
        while self.placements[first] is not place:
            first += 1
        # Operands in one block may overlap, so their distance counts. So does being one object.
        cdef ndarray earlier = <ndarray>self.arrays[first]
        self.add(ARRAY)
        self.add(first * MAX_KEY_WORDS + index_by_identity(self.arrays, array))
        self.add(view.data - earlier.view.data)
        self.add(cnp.PyArray_TYPE(view) * ALIGNMENT + <size_t>view.data % ALIGNMENT)
        self.add(view.ndim)
        self.add(
            <int>(type(array) is Scalar) + 2 * <int>is_private(array)
            + 4 * <int>is_writable(view) + 8 * <int>cnp.PyArray_ISWRITEABLE(view)
            + 16 * <int>cnp.PyArray_ISNOTSWAPPED(view)
        )
        for axis in range(view.ndim):
            self.add(view.shape[axis])
            self.add(view.strides[axis])
        return view.descr.metadata is None

    cdef tuple without_numbers(self):
        return (<char*>self.words)[: self.length * sizeof(npy_intp)], *self.constants

    cdef tuple with_numbers(self, tuple rest):
        return rest, *[exactly(number) for number in self.numbers]


cdef inline bint is_scalar_operand(value) except -1:
    return isinstance(value, NUMBER_SCALARS) or (isinstance(value, cnp.generic) and type(value).__name__ == "bfloat16")


cdef object exactly(number):
    """Something to compare that tells -0.0 from 0.0, and by which NaN is equal to itself."""
    cdef double value
    if is_double(number):
        value = PyFloat_AS_DOUBLE(number)
        return (<char*>&value)[: sizeof(double)]
    return number if type(number) is int else numpy.asarray(number).tobytes()


cdef inline int index_by_identity(list items, item) noexcept:
    cdef int index = 0
    while items[index] is not item:
        index += 1
    return index


cdef Key key_of(tuple args, dict kwargs):
    cdef Key key = Key.__new__(Key)
    key.constants, key.numbers, key.arrays, key.placements = [], [], [], []
    if not key.describe(args):
        return None
    if kwargs:
        key.constants += kwargs
        if not key.describe(tuple(kwargs.values())):
            return None
    return key if key.arrays else None


cdef object run_planned(Op op, tuple args, dict kwargs):
    """Run a call on a device, by its cached plan if it has one."""
    cdef Key key = None if this_thread.observer != NULL else key_of(args, kwargs)
    if key is None:
        return upper.planning.run(op, args, kwargs or {})
    general = exact = key.without_numbers()
    plan = op.plans.get(general)
    if plan is None and key.numbers:
        exact = key.with_numbers(general)
        plan = op.plans.get(exact)
    if plan is not None:
        result = UNPLANNED if plan is UNPLANNED else (<CallPlan>plan).run(key, args)
        return upper.planning.run(op, args, kwargs or {}) if result is UNPLANNED else result

    observer = upper.planning.Observer(op, args, key.arrays)
    this_thread.observer = <PyObject*>observer
    try:
        result = upper.planning.run(op, args, kwargs or {})
    finally:
        is_whole, this_thread.observer = this_thread.observer != NULL, NULL
    plan = observer.plan(result) if is_whole else None
    if plan is None and op.body is not None and is_recording():
        return result  # the body may have deferred its steps, and have a plan outside `jit`
    if len(op.plans) >= MAX_PLANS:
        op.plans.pop(next(iter(op.plans)), None)  # the oldest
    if plan is None:
        op.plans[exact] = UNPLANNED
    else:
        op.plans[general if (<CallPlan>plan).takes_any_numbers else exact] = plan
    return result


def current_observer():
    """What is noting this thread's allocations and launches, or None."""
    return None if this_thread.observer == NULL else <object>this_thread.observer


cpdef void abandon_plan() noexcept:
    """Note that the present call does something that repeating its launches would not."""
    this_thread.observer = NULL


def unobserved(function, /, *args, **kwargs):
    """Call library code whose effects the present plan accounts for in another way."""
    cdef PyObject* observer = this_thread.observer
    this_thread.observer = NULL
    try:
        return unwitnessed(function, args, kwargs)
    finally:
        this_thread.observer = observer


@cython.final
cdef class Region:
    """A strided view of one of a plan's blocks. In an operand's, `offset` counts from that operand.

    With no dtype it is only a place in the block, which is what a generated kernel takes.
    """

    cdef int block
    cdef npy_intp offset
    cdef cnp.dtype dtype
    cdef tuple shape, strides

    def __init__(self, block, offset, dtype, shape, strides):
        self.block, self.offset, self.dtype, self.shape, self.strides = block, offset, dtype, shape, strides


@cython.final
cdef class Number:
    """A kernel's input that is one of the call's numbers, whatever its value."""

    cdef int position
    cdef object convert
    cdef tuple latest  # a number, and a function that gives what the kernel takes for it

    def __init__(self, position, convert):
        self.position, self.convert, self.latest = position, convert, (None, None)

    cdef object operand(self, tuple args):
        cdef tuple latest = self.latest
        if latest[0] is not args[self.position]:
            latest = args[self.position], self.convert(args[self.position])
            if abs(float(latest[0])) <= LARGEST_HALF:  # a larger one may overflow, and must warn each time
                self.latest = latest
        return latest[1]


@cython.final
cdef class Step:
    """One launch, or with no kernel the check that a flag on the device is false."""

    cdef object name, kernel
    cdef tuple inputs, outputs  # regions; an input may also be a `Number` or a NumPy scalar
    cdef dict parameters
    cdef tuple allocates        # (block, count, dtype), before the launch
    cdef tuple returns          # the blocks that stand for the memory which the kernel returns
    cdef tuple frees            # the blocks that no later step needs

    def __init__(self, name, kernel, inputs, outputs, parameters, allocates, returns, frees):
        self.name, self.kernel, self.inputs, self.outputs = name, kernel, inputs, outputs
        self.parameters, self.allocates, self.returns, self.frees = parameters, allocates, returns, frees


@cython.final
cdef class NewArray:
    """A result that owns one of a plan's blocks, or is a view of an array that does."""

    cdef int block
    cdef object model  # a placement of the right size, with no memory
    cdef cnp.ndarray whole, part  # layouts over the phantom memory that all blocks share
    cdef bint scalar

    def __init__(self, block, ndarray result not None):
        self.block, self.scalar = block, type(result) is Scalar
        self.model = placement(result).holding(None)
        self.whole = (<object>owner(result).view).view()
        self.part = None if result.root is None else (<object>result.view).view()

    cdef ndarray make(self, memory):
        cdef ndarray array = wrap_memory(same_layout(self.whole), PRIVATE, self.scalar and self.part is None)
        set_placement(array, self.model.holding(memory))
        return array if self.part is None else wrap_view(same_layout(self.part), array, self.scalar)


@cython.final
cdef class NewView:
    """A result that is a view of an operand."""

    cdef int position
    cdef npy_intp offset
    cdef cnp.ndarray layout

    def __init__(self, position, ndarray operand not None, ndarray result not None):
        self.position, self.offset = position, result.view.data - operand.view.data
        self.layout = (<object>result.view).view()

    cdef ndarray make(self, ndarray operand):
        cdef cnp.ndarray like = self.layout
        return wrap_view(new_view(like, like.ndim, like.shape, like.strides, operand.view.data + self.offset), operand)


cdef inline object same_layout(cnp.ndarray layout):
    return new_view(layout, layout.ndim, layout.shape, layout.strides, layout.data)


@cython.final
cdef class CallPlan:
    """The steps of one call. Its blocks are the operands', then those of constants, then new ones."""

    cdef object backend, device
    cdef list blocks
    cdef tuple steps, written
    cdef object results, gather
    cdef bint takes_any_numbers

    def __init__(self, backend, device, blocks, steps, written, results, gather, takes_any_numbers):
        """`results` has a `NewArray`, a `NewView`, an operand's position or None for each result."""
        self.backend, self.device, self.blocks, self.steps, self.written = backend, device, blocks, steps, written
        self.results, self.gather, self.takes_any_numbers = results, gather, takes_any_numbers

    cdef object run(self, Key key, tuple args):
        """The result, or UNPLANNED if a kernel declines or a check fails. Nothing is written then."""
        cdef Step step
        cdef list blocks = self.blocks[:], offsets = []
        cdef Py_ssize_t index
        for index in self.written:
            before_write(<ndarray>key.arrays[index])
        for index in range(len(key.arrays) if self.steps else 0):
            before_read(<ndarray>key.arrays[index])
            blocks[index] = key.placements[index].memory
            offsets.append(<size_t>(<ndarray>key.arrays[index]).view.data - <size_t>key.placements[index].start)
        for step in self.steps:
            for index, count, dtype in step.allocates:
                blocks[index] = self.backend.allocate(self.device, count, dtype)
            if step.kernel is not None and not self.launch(step, blocks, offsets, args):
                return UNPLANNED
            if step.kernel is None and step.inputs and self.is_set(<Region>step.inputs[0], blocks):
                return UNPLANNED
            for index in step.frees:
                blocks[index] = None
        if (entries := upper.journal.entries.get()) is not None:
            entries.update([("kernel", step.name) for step in self.steps if step.kernel is not None])
        results = [self.result(each, key, blocks) for each in <tuple>self.results]
        return results[0] if self.gather is None else self.gather(results)

    cdef bint launch(self, Step step, list blocks, list offsets, tuple args) except -1:
        cdef list inputs = [self.buffer(each, blocks, offsets, args) for each in step.inputs]
        outputs = [self.buffer(each, blocks, offsets, args) for each in step.outputs]
        out = outputs[0] if len(outputs) == 1 else tuple(outputs)
        returned = step.kernel(*inputs, out=out, **step.parameters)
        if returned is None or returned is NotImplemented or not step.returns:
            return returned is None and not step.returns
        for index, memory in zip(step.returns, returned if len(outputs) > 1 else (returned,)):
            blocks[index] = memory
        return True

    cdef object buffer(self, source, list blocks, list offsets, tuple args):
        if type(source) is Number:
            return (<Number>source).operand(args)()
        if type(source) is not Region:
            return source
        cdef Region region = <Region>source
        cdef npy_intp offset = region.offset + (offsets[region.block] if region.block < len(offsets) else 0)
        if region.dtype is None:
            return blocks[region.block], offset
        return self.backend.buffer(blocks[region.block], offset, region.dtype, region.shape, region.strides)

    cdef bint is_set(self, Region flag, list blocks) except -1:
        return self.backend.download(blocks[flag.block], flag.offset, 1)[0] != 0

    cdef object result(self, source, Key key, list blocks):
        if type(source) is NewArray:
            return (<NewArray>source).make(blocks[(<NewArray>source).block])
        if type(source) is NewView:
            return (<NewView>source).make(key.arrays[(<NewView>source).position])
        return None if source is None else key.arrays[source]
